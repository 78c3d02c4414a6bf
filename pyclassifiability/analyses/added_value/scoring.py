"""Every measure and curve of the four models, on one set of predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import EVENT, Outcome
from pyclassifiability.measures import accuracy, calibration, decisions, discrimination
from pyclassifiability.measures.calibration import slope_of
from pyclassifiability.measures.discrimination import Pairs, cpe_of
from pyclassifiability.measures.intervals import ratio
from pyclassifiability.measures.sample import Sample, blocks
from pyclassifiability.models.risk.model import RISK_MODELS, ModelName, RiskModel

FALSE_POSITIVE_RATES = np.arange(101) / 100
THRESHOLDS = np.arange(1, 100) / 100
_AUC_TIMES = 10

# For each measure or curve, and model: an array whose last axis runs over the sample's weightings.
# A curve that gets no interval has only the first weighting.
Scores = dict[tuple[str, str], Floats]


@dataclass(frozen=True)
class Grid:
    """Where curves are read: the same in every resample, so that they can be averaged."""

    times: Floats
    calibration_groups: int

    @classmethod
    def of(cls, outcome: Outcome, horizon: float | None) -> "Grid":
        cases, times = outcome.status == EVENT, np.empty(0)
        if outcome.time is not None and horizon is not None:
            cases &= outcome.time <= horizon
            shares = np.arange(1, _AUC_TIMES) / _AUC_TIMES
            times = np.union1d(np.quantile(outcome.time[cases], shares, method="lower"), horizon)
        return cls(times, int(np.clip(min(cases.sum(), (~cases).sum()) // 10, 3, 10)))


@dataclass(frozen=True)
class Predicted:
    """Some of a cohort's rows, with their inputs to one fitted model."""

    model: RiskModel
    rows: Ints
    inputs: Floats


def score(parts: Sequence[Predicted], outcome: Outcome, weights: Floats, grid: Grid) -> Scores:
    """Scores of all parts together, with patients compared in pairs only within a part."""
    settings = parts[0].model
    rows = np.concatenate([part.rows for part in parts])
    folds = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
    scored = outcome.take(rows)
    predictions = {name: _Predictions(parts, name) for name in RISK_MODELS}

    def sample(weightings: Ints) -> Sample:
        chosen = weights[np.ix_(rows, weightings)]
        return Sample(scored.status, scored.time, settings.horizon, chosen, folds)

    def in_one_pass(weightings: Ints) -> Scores:
        return _in_one_pass(sample(weightings), predictions, settings, grid)

    every = np.arange(weights.shape[1])
    scores = _curves(sample(every[:1]), predictions, settings, grid)
    scores |= _by_blocks(in_one_pass, every, len(rows))
    if settings.outcome != "two classes":
        scores |= _over_pairs(sample(every), predictions, settings, scores)
    if ("inaccuracy", "baseline") in scores:
        for name in RISK_MODELS:
            unexplained = ratio(scores["inaccuracy", name], scores["inaccuracy", "baseline"])
            scores["explained_variation", name] = 1 - unexplained
    return scores | _gains(scores)


class _Predictions:
    """One of the four models, across parts."""

    def __init__(self, parts: Sequence[Predicted], name: ModelName) -> None:
        horizon = parts[0].model.horizon
        self.regressions = [part.model.regressions[name] for part in parts]
        each = [(r, r.predictor(p.inputs)) for r, p in zip(self.regressions, parts, strict=True)]
        self.predictor = np.concatenate([predictor for _, predictor in each])
        self.risk = np.concatenate([r.risk(predictor, horizon) for r, predictor in each])
        self.linked = np.concatenate([r.linked_risk(predictor, horizon) for r, predictor in each])


_ByModel = dict[ModelName, _Predictions]


def _curves(sample: Sample, predictions: _ByModel, settings: RiskModel, grid: Grid) -> Scores:
    """What gets no interval, and so needs only the first weighting."""
    scores: Scores = {}
    for name, own in predictions.items():
        scores["roc", name] = discrimination.mean_roc_of(
            sample, own.predictor, FALSE_POSITIVE_RATES
        )[:, None]
        scores["decision_curve", name] = decisions.net_benefit_of(sample, own.risk, THRESHOLDS)
        if name != "baseline":
            curve = calibration.calibration_of(sample, own.risk, grid.calibration_groups)
            scores["predicted", name] = curve[0]
    certain = np.ones(len(sample))
    scores["decision_curve", "treat all"] = decisions.net_benefit_of(sample, certain, THRESHOLDS)
    old, new = predictions["clinical"].risk, predictions["combined"].risk
    table = decisions.reclassification_of(sample, old, new, settings.categories)
    return scores | {("reclassification", "gain"): table[..., None]}


def _by_blocks(measure: Callable[[Ints], Scores], weightings: Ints, patients: int) -> Scores:
    """A few weightings at a time, to bound the memory. Each block is led by the first weighting."""
    pieces = [measure(np.r_[0, block]) for block in blocks(weightings, patients)]
    return {key: np.concatenate([piece[key][..., 1:] for piece in pieces], -1) for key in pieces[0]}


def _in_one_pass(sample: Sample, predictions: _ByModel, settings: RiskModel, grid: Grid) -> Scores:
    """The measures whose time grows about linearly with the patients."""
    scores: Scores = {}
    for name, own in predictions.items():
        measures = _at_the_horizon(sample, own, settings)
        if name != "baseline":
            curve = calibration.calibration_of(sample, own.risk, grid.calibration_groups)
            measures |= {"calibration_slope": slope_of(sample, own.linked), "observed": curve[1]}
            if settings.outcome == "time to event":
                measures["cpe_slope"] = slope_of(sample, own.linked, all_follow_up=True)
        if settings.outcome == "two classes":
            measures["c_index"] = measures["auc"]
            measures["inaccuracy"] = accuracy.absolute_error_of(sample, own.risk)
        scores |= {(measure, name): values for measure, values in measures.items()}
    if sample.timed:
        predictors = np.array([own.predictor for own in predictions.values()])
        over_time = discrimination.auc_over_time_of(sample, predictors, grid.times)
        integrated = discrimination.integrated_auc_of(sample, over_time, grid.times)
        for name, curve, summary in zip(RISK_MODELS, over_time, integrated, strict=True):
            scores["auc_over_time", name], scores["integrated_auc", name] = curve, summary
    old, new = predictions["clinical"].risk, predictions["combined"].risk
    return scores | {
        ("nri", "gain"): decisions.nri_of(sample, old, new, settings.categories),
        ("nri_category_free", "gain"): decisions.nri_of(sample, old, new, None),
        ("idi", "gain"): decisions.idi_of(sample, old, new),
    }


def _at_the_horizon(sample: Sample, own: _Predictions, settings: RiskModel) -> dict[str, Floats]:
    risk, cutoff = own.risk, settings.cutoff
    return {
        "auc": discrimination.SortedScores(sample, own.predictor).auc(
            sample.cases, sample.controls
        ),
        "brier": accuracy.brier_of(sample, risk),
        "sensitivity": decisions.sensitivity_of(sample, risk, cutoff),
        "specificity": decisions.specificity_of(sample, risk, cutoff),
        "error": decisions.error_of(sample, risk, cutoff),
        "net_benefit": decisions.net_benefit_of(sample, risk, np.array([cutoff]))[0],
        "observed_expected": calibration.observed_expected_of(sample, risk),
    }


def _over_pairs(
    sample: Sample, predictions: _ByModel, settings: RiskModel, known: Scores
) -> Scores:
    """The measures that visit every pair. They take all weightings at once, to visit it once."""
    scores: Scores = {}
    for name, own in predictions.items():
        if settings.outcome == "competing risks":
            measures = {"c_index": Pairs(sample, own.predictor, sample.horizon).wolbers()}
        else:
            measures = _over_follow_up(sample, own, known.pop(("cpe_slope", name), None))
        scores |= {(measure, name): values for measure, values in measures.items()}
    return scores


def _over_follow_up(sample: Sample, own: _Predictions, slopes: Floats | None) -> dict[str, Floats]:
    times = sample.unweighted_table.times
    hazards = np.array([regression.hazard_at(times) for regression in own.regressions])
    relative = np.exp(own.predictor)

    def survival(rows: Ints, at: Ints) -> Floats:
        return np.asarray(np.exp(-hazards[sample.folds[rows], at] * relative[rows]))

    pairs = Pairs(sample, own.predictor)
    no_slope = np.full(len(sample.total), np.nan)
    return {
        "c_index": pairs.harrell(),
        "uno_c": pairs.uno(),
        "cpe": cpe_of(sample, own.predictor, no_slope if slopes is None else slopes),
        "inaccuracy": accuracy.schemper_henderson_of(sample, survival),
    }


def _gains(scores: Scores) -> Scores:
    return {
        (measure, "gain"): values - scores[measure, "clinical"]
        for (measure, model), values in scores.items()
        if model == "combined" and (values.ndim == 1 or measure == "auc_over_time")
    }
