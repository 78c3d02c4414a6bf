"""Every measure and curve of some models, on one repeat's predictions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints, blocks
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.evaluation import Repeat
from pyclassifiability.learners.regression import BASELINE
from pyclassifiability.measures import accuracy, calibration, decisions, discrimination
from pyclassifiability.measures.intervals import ratio
from pyclassifiability.measures.sample import Sample

FALSE_POSITIVE_RATES = np.arange(101) / 100
THRESHOLDS = np.arange(1, 100) / 100
_AUC_TIMES = 10

# For each measure or curve, and each model or gain: an array whose last axis runs over the
# sample's weightings. A curve that gets no interval has only the first weighting.
Scores = dict[tuple[str, str], Floats]


class Gain(NamedTuple):
    """A model less a reference. It is ``nested`` if the model is the reference with a marker."""

    model: str
    reference: str
    nested: bool


@dataclass(frozen=True, eq=False)
class Scoring:
    """What is measured. It is the same in every repeat, so that repeats can be averaged.

    Attributes
    ----------
    cutoff, categories
        The risk that calls a patient positive, and the limits of the risk categories. Without
        categories, reclassification is not measured.
    gains
        The paired differences, by name.
    times, calibration_groups
        Where the curves of the AUC and of calibration are read.
    """

    horizon: float | None
    cutoff: float
    categories: tuple[float, ...]
    gains: Mapping[str, Gain]
    times: Floats
    calibration_groups: int

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        horizon: float | None,
        cutoff: float,
        categories: tuple[float, ...],
        gains: Mapping[str, tuple[str, str]],
        nested: Collection[str] = ("gain",),
    ) -> Self:
        """``gains`` gives each name's model and reference, and ``nested`` names the nested ones."""
        pairs = {name: Gain(*pair, nested=name in nested) for name, pair in gains.items()}
        cases, times = cases_by(outcome, horizon), np.empty(0)
        if outcome.time is not None and horizon is not None:
            shares = np.arange(1, _AUC_TIMES) / _AUC_TIMES
            times = np.union1d(np.quantile(outcome.time[cases], shares, method="lower"), horizon)
        groups = int(np.clip(min(cases.sum(), (~cases).sum()) // 10, 3, 10))
        return cls(horizon, cutoff, categories, pairs, times, groups)

    def score(self, repeat: Repeat, outcome: Outcome, weights: Floats) -> Scores:
        """Measure a repeat under the cohort's patients x weightings.

        Patients are compared in pairs only where one fit predicted both.
        """
        scored = outcome.take(repeat.rows)

        def sample(weightings: Ints) -> Sample:
            chosen = weights[np.ix_(repeat.rows, weightings)]
            return Sample(scored.status, scored.time, self.horizon, chosen, repeat.folds)

        def in_one_pass(weightings: Ints) -> Scores:
            return self._in_one_pass(sample(weightings), repeat, outcome)

        every = np.arange(weights.shape[1])
        scores = self._curves(sample(every[:1]), repeat)
        scores |= _by_blocks(in_one_pass, every, len(scored))
        if outcome.time is not None:
            scores |= _over_pairs(sample(every), repeat, outcome, scores)
        for name in repeat.models:
            if ("inaccuracy", name) in scores:
                unexplained = ratio(scores["inaccuracy", name], scores["inaccuracy", BASELINE])
                scores["explained_variation", name] = 1 - unexplained
        return self._with_gains(scores)

    def _with_gains(self, scores: Scores) -> Scores:
        return scores | {
            (measure, gain): values - scores[measure, reference]
            for gain, (model, reference, _) in self.gains.items()
            for (measure, name), values in scores.items()
            if name == model and (measure, reference) in scores
            if values.ndim == 1 or measure == "auc_over_time"
        }

    def _curves(self, sample: Sample, repeat: Repeat) -> Scores:
        """What gets no interval, and so needs only the first weighting."""
        scores: Scores = {}
        for name, risk, score in zip(repeat.models, repeat.risk, repeat.score, strict=True):
            sensitivities = discrimination.mean_roc_of(sample, score, FALSE_POSITIVE_RATES)
            scores["roc", name] = sensitivities[:, None]
            scores["decision_curve", name] = decisions.net_benefit_of(sample, risk, THRESHOLDS)
            if name != BASELINE:
                curve = calibration.calibration_of(sample, risk, self.calibration_groups)
                scores["predicted", name] = curve[0]
        certain = np.ones(len(sample))
        scores["decision_curve", "treat all"] = decisions.net_benefit_of(
            sample, certain, THRESHOLDS
        )
        for gain, (old, new) in self._moves(repeat).items():
            table = decisions.reclassification_of(sample, old, new, self.categories)
            scores["reclassification", gain] = table[..., None]
        return scores

    def _in_one_pass(self, sample: Sample, repeat: Repeat, outcome: Outcome) -> Scores:
        """The measures whose time grows about linearly with the patients."""
        scores: Scores = {}
        slope_of = calibration.slope_within_of if repeat.by_centre else calibration.slope_of
        for name, risk, score in zip(repeat.models, repeat.risk, repeat.score, strict=True):
            measures = self._at_the_horizon(sample, risk)
            if name != BASELINE:
                curve = calibration.calibration_of(sample, risk, self.calibration_groups)
                slopes = slope_of(sample, score)
                measures |= {"calibration_slope": slopes, "observed": curve[1]}
                if outcome.kind == "time to event":
                    measures["cpe_slope"] = slope_of(sample, score, all_follow_up=True)
            if outcome.time is None:
                auc = discrimination.SortedScores(sample, score).auc(sample.cases, sample.controls)
                measures["auc"] = measures["c_index"] = auc
                measures["inaccuracy"] = accuracy.absolute_error_of(sample, risk)
            scores |= {(measure, name): values for measure, values in measures.items()}
        if sample.timed:
            over_time = discrimination.auc_over_time_of(sample, repeat.score, self.times)
            integrated = discrimination.integrated_auc_of(sample, over_time, self.times)
            for name, curve, summary in zip(repeat.models, over_time, integrated, strict=True):
                scores["auc_over_time", name], scores["integrated_auc", name] = curve, summary
                scores["auc", name] = curve[-1]  # The last time is the horizon.
        for gain, (old, new) in self._moves(repeat).items():
            scores["nri", gain] = decisions.nri_of(sample, old, new, self.categories)
            scores["nri_category_free", gain] = decisions.nri_of(sample, old, new, None)
            scores["idi", gain] = decisions.idi_of(sample, old, new)
        return scores

    def _at_the_horizon(self, sample: Sample, risk: Floats) -> dict[str, Floats]:
        return {
            "brier": accuracy.brier_of(sample, risk),
            "sensitivity": decisions.sensitivity_of(sample, risk, self.cutoff),
            "specificity": decisions.specificity_of(sample, risk, self.cutoff),
            "error": decisions.error_of(sample, risk, self.cutoff),
            "net_benefit": decisions.net_benefit_of(sample, risk, np.array([self.cutoff]))[0],
            "observed_expected": calibration.observed_expected_of(sample, risk),
        }

    def _moves(self, repeat: Repeat) -> dict[str, tuple[Floats, Floats]]:
        """Each gain's old and new risks, if reclassification is measured."""
        risks = dict(zip(repeat.models, repeat.risk, strict=True))
        pairs = self.gains.items() if self.categories else ()
        return {gain: (risks[reference], risks[model]) for gain, (model, reference, _) in pairs}


def cases_by(outcome: Outcome, horizon: float | None) -> Bools:
    """Tell which patients are of the poor class, or were seen to have the event by the horizon."""
    if outcome.time is None or horizon is None:
        return outcome.poor
    return outcome.poor & (outcome.time <= horizon)


def _by_blocks(measure: Callable[[Ints], Scores], weightings: Ints, patients: int) -> Scores:
    """A few weightings at a time, to bound the memory. Each block is led by the first weighting."""
    first, *others = blocks(weightings, patients)
    scores, pieces = measure(first), [measure(np.r_[0, block]) for block in others]
    return {
        key: np.concatenate([values, *(piece[key][..., 1:] for piece in pieces)], -1)
        for key, values in scores.items()
    }


def _over_pairs(sample: Sample, repeat: Repeat, outcome: Outcome, known: Scores) -> Scores:
    """The measures that visit every pair. They take all weightings at once, to visit it once."""
    scores: Scores = {}
    stratified = any(one and one.values.ndim > 1 for fit in repeat.hazards for one in fit)
    for m, (name, score) in enumerate(zip(repeat.models, repeat.score, strict=True)):
        if outcome.kind == "competing risks":
            scores["c_index", name] = discrimination.Pairs(sample, score, sample.horizon).wolbers()
            continue
        pairs = discrimination.Pairs(sample, score)
        scores["c_index", name], scores["uno_c", name] = pairs.harrell(), pairs.uno()
        slopes = known.pop(("cpe_slope", name), np.full(len(sample.total), np.nan))
        if stratified:
            continue
        scores["cpe", name] = discrimination.cpe_of(sample, score, slopes)
        if (survival := _survival_curves(sample, repeat, m)) is not None:
            scores["inaccuracy", name] = accuracy.schemper_henderson_of(sample, survival)
    return scores


def _survival_curves(sample: Sample, repeat: Repeat, model: int) -> accuracy.SurvivalCurves | None:
    """None for a model that gives the risk at the horizon alone."""
    hazards = [hazard for fit in repeat.hazards if (hazard := fit[model]) is not None]
    if not hazards:
        return None
    times, at_horizon = sample.unweighted_table.times, np.exp(repeat.score[model])
    shapes = np.array([hazard.at(times) / hazard.at(sample.horizon) for hazard in hazards])
    return lambda rows, at: np.exp(-shapes[sample.folds[rows], at] * at_horizon[rows])
