"""From held-out predictions to one validated estimate of each measure.

This chooses each measure's standard error and kind of interval, as docs/intervals.md explains.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pyclassifiability.analyses.risks.scoring import Gain, Scores, Scoring, cases_by
from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import HeldOut, Plan, Repeat
from pyclassifiability.learners.training import Study
from pyclassifiability.measures.centres import jackknifed, with_jackknife
from pyclassifiability.measures.discrimination import Pairs, SortedScores
from pyclassifiability.measures.intervals import (
    Z_95,
    Estimate,
    Mean,
    Median,
    Replicates,
    frozen_error,
    nested_gain_interval,
    ratio,
    ratio_interval,
    share_interval,
    slope_reach,
    with_discordant,
)
from pyclassifiability.measures.sample import (
    BOOTSTRAP_DRAWS,
    Sample,
    bootstrap_weights,
    post_stratified,
)
from pyclassifiability.resampling.workers import Workers

_UNSCORABLE = "the held-out patients lack cases or controls"
_OF_RANKS = {"auc", "auc_over_time", "integrated_auc", "c_index", "uno_c"}
_OVER_ALL_FOLLOW_UP = {"c_index", "uno_c", "cpe"}
_OF_A_SLOPE = {"calibration_slope", "cpe"}
_OF_ONE_CLASS = {"sensitivity", "specificity"}
_AT_A_CUTOFF = _OF_ONE_CLASS | {"error", "net_benefit", "nri"}
_FOLLOW_THE_EVENTS = {"observed_expected", "error", "net_benefit"}
_NOT_SHARES = {"explained_variation", "calibration_slope", "net_benefit"}

# A nested loss is a nested gain in a measure for which lower is better. A mean share is
# one of counts that differ from fit to fit.
Shape = Literal["plain", "share", "mean share", "ratio", "nested gain", "nested loss"]


@dataclass(frozen=True)
class Validated:
    """A measure or curve.

    ``repeats`` counts those in which it was defined. A share rests on at most ``patients``.
    The limits of a share or a plain interval ``reach`` so many standard errors below and above.
    Where the final model is known to differ from the resampled ones, the interval also spans what
    a value that is ``displaced`` by so much would give.
    """

    apparent: Floats
    value: Floats
    standard_error: Floats
    repeats: Floats
    shape: Shape
    patients: float = np.inf
    reach: tuple[float, float] = (Z_95, Z_95)
    displaced: float = 0.0

    def interval(self, at: int | tuple[()] = ()) -> Estimate:
        """Return the measure, or one point of the curve, with its 95% limits."""
        found = self._around_the_value(at)
        limits = np.add([found.lower, found.upper], sorted([0, self.displaced]))
        lower, upper = (limits.clip(0, 1) if self.shape == "mean share" else limits).tolist()
        return Estimate(found.value, lower, upper)

    def _around_the_value(self, at: int | tuple[()]) -> Estimate:
        value, standard_error = float(self.value[at]), float(self.standard_error[at])
        below, above = (count * standard_error for count in self.reach)
        match self.shape:
            case "plain":
                return Estimate(value, value - below, value + above)
            case "share" | "mean share":
                mean = self.shape == "mean share"
                low, high = (
                    share_interval(value, margin / Z_95, self.patients, agresti_coull=mean)
                    for margin in (below, above)
                )
                return replace(low, upper=high.upper)
            case "ratio":
                return ratio_interval(value, standard_error)
            case "nested gain":
                return nested_gain_interval(value, standard_error)
            case "nested loss":
                gain = nested_gain_interval(-value, standard_error)
                return Estimate(value, -gain.upper, -gain.lower)


Estimates = dict[tuple[str, str], Validated]


@dataclass(frozen=True, eq=False)
class _Task:
    """For Harrell's bootstrap, ``copies`` says how often each patient trained the repeat's fit."""

    scoring: Scoring
    repeat: Repeat
    copies: Ints | None


def of_one_model(
    scores: Scores,
    scoring: Scoring,
    scored: Outcome,
    apparent: Scores | None = None,
    centres: Ints | None = None,
) -> Estimates:
    """Return a frozen model's estimates, whose only error is the sampling of those ``scored``."""
    estimates = {}
    for (measure, name), replicates in scores.items():
        value, events = replicates[..., 0], events_behind(measure, scored, scoring.horizon)
        missing = np.full_like(value, np.nan)
        estimates[measure, name] = Validated(
            apparent=missing if apparent is None else apparent[measure, name][..., 0],
            value=value,
            standard_error=frozen_error(replicates, events, jackknifed(centres))
            if replicates.shape[-1] > 1
            else missing,
            repeats=1.0 - np.isnan(value),
            shape=_shape(measure, name, scoring, refitted=False),
        )
    return _held_to_counts(estimates, scoring, scored, frozen=True)


def validated_estimates(
    workers: Workers[Plan], held_out: HeldOut, scoring: Scoring, apparent: Scores | None = None
) -> Estimates:
    """Score each repeat and average them. Those that cannot be scored join the failures.

    Where the bootstrap tested on everyone, a repeat's value is the apparent one less its optimism.
    """
    outcome, splits, usable = workers.shared.study.outcome, held_out.splits, []
    for position in range(len(splits.folds)):
        if outcome.take(rows := held_out.repeat(position).rows).can_be_scored(scoring.horizon):
            usable.append(position)
        else:
            folds = np.unique(splits.folds[position, rows]).tolist()
            held_out.failures += [(position, fold, _UNSCORABLE) for fold in folds]
    if not usable:
        reason = held_out.failures[0][-1] if held_out.failures else _UNSCORABLE
        raise InputError(
            f"No resample could be used: {reason}. Try cross-validation, fewer "
            "variables or another horizon."
        )
    if splits.scheme == "split sample":
        return _of_a_split(workers.shared.study, held_out.repeat(0), scoring, apparent)

    copies = splits.copies if splits.copies is not None and splits.folds.all() else None
    tasks = (
        _Task(scoring, held_out.repeat(r), None if copies is None else copies[r]) for r in usable
    )
    scored = workers.map(_score, tasks, "measures", len(usable))
    values: dict[tuple[str, str], Mean | Median] = {}
    replicates: dict[str, dict[str, Replicates]] = {}
    shares, centres = held_out.shares_scored(usable), jackknifed(splits.centres)
    for scores, in_sample in scored:
        for key, each in scores.items():
            # A fit whose predictions hardly vary can have any slope at all.
            average = Median if key[0] == "calibration_slope" else Mean
            value = each[..., 0]
            if in_sample is not None and apparent is not None:
                value = apparent[key][..., 0] - (in_sample[key][..., 0] - value)
            values.setdefault(key, average()).add(value)
            if each.shape[-1] > 1:
                by_measure = replicates.setdefault(key[1], {})
                by_measure.setdefault(key[0], Replicates(*shares, average, centres)).add(each)

    estimates: Estimates = {}
    for key, mean in values.items():
        (measure, name), value = key, mean.value()
        missing = np.full_like(value, np.nan)
        if (gain := scoring.gains.get(name)) and (measure, gain.model) in estimates:
            value = estimates[measure, gain.model].value - estimates[measure, gain.reference].value
        own = missing if apparent is None else apparent[key][..., 0]
        shape = _shape(measure, name, scoring, refitted=True)
        estimates[key] = Validated(own, value, missing, mean.count, shape)
    for name, by_measure in replicates.items():
        estimates |= _with_errors(estimates, name, by_measure, held_out, scoring.gains.get(name))
    estimates |= _for_the_final_cut(estimates, outcome, scoring.horizon)
    return _held_to_counts(estimates, scoring, outcome, frozen=False)


def weightings(study: Study, draws: int = BOOTSTRAP_DRAWS) -> Floats:
    """Return patients x weightings: all alike, these draws, and then without each centre."""
    return with_jackknife(bootstrap_weights(len(study), study.seed, draws), study.centres)


def replicates_of(held_out: HeldOut) -> Replicates:
    """Return what gathers a measure of each repeat, taken under `weightings`."""
    return Replicates(*held_out.shares_scored(), centres=jackknifed(held_out.splits.centres))


def concordances(held_out: HeldOut, study: Study, draws: int = BOOTSTRAP_DRAWS) -> Floats:
    """Return repeats x models x weightings: the AUC or, over time, the c-index, and no more."""
    weights = weightings(study, draws)
    return np.array([concordance(repeat, study, weights) for repeat in held_out.repeats()])


def concordance(repeat: Repeat, study: Study, weights: Floats) -> Floats:
    """Return the same of one repeat, or of some of its patients, as models x weightings."""
    outcome = study.outcome.take(repeat.rows)
    # Leave-one-out has no pairs within a fold.
    folds = repeat.folds if len(repeat.hazards) < len(study) else None
    sample = Sample(outcome.status, outcome.time, None, weights[repeat.rows], folds)
    return np.array([_concordance(sample, score) for score in repeat.score])


def mean_over_repeats(values: Floats, held_out: HeldOut) -> tuple[float, float]:
    """Return the mean of a concordance's repeats x weightings, and its standard error."""
    replicates = replicates_of(held_out)
    for repeat in values:
        replicates.add(repeat)
    standard_error = replicates.held_out_error(refitting=held_out.splits.copies is not None)
    return float(replicates.average.value()[0]), float(standard_error)


def _of_a_split(
    study: Study, repeat: Repeat, scoring: Scoring, apparent: Scores | None
) -> Estimates:
    """The split is stratified, which steadies the measures that follow the share of events."""
    outcome, weights = study.outcome, weightings(study)
    stratified = post_stratified(weights, cases_by(outcome, study.horizon), repeat.rows)
    scores, steadied = (scoring.score(repeat, outcome, each) for each in (weights, stratified))
    scores |= {key: each for key, each in steadied.items() if key[0] in _FOLLOW_THE_EVENTS}
    return of_one_model(scores, scoring, outcome.take(repeat.rows), apparent)


def _concordance(sample: Sample, score: Floats) -> Floats:
    if not sample.timed:
        return SortedScores(sample, score).auc(sample.cases, sample.controls)
    pairs = Pairs(sample, score)
    return pairs.wolbers() if sample.competing else pairs.harrell()


def _score(plan: Plan, task: _Task) -> tuple[Scores, Scores | None]:
    """A repeat's scores and, for Harrell's correction, its fit's on its own training sample."""
    outcome, weights = plan.study.outcome, weightings(plan.study)
    scores = task.scoring.score(task.repeat, outcome, weights)
    if task.copies is None:
        return scores, None
    in_sample = task.repeat.take(np.repeat(task.repeat.rows, task.copies))
    return scores, task.scoring.score(in_sample, outcome, weights[:, :1])


def _shape(measure: str, name: str, scoring: Scoring, *, refitted: bool) -> Shape:
    if name not in scoring.gains:
        if measure == "observed_expected":
            return "ratio"
        if refitted and measure in _OF_ONE_CLASS:
            return "mean share"
        return "plain" if measure in _NOT_SHARES else "share"
    # The true predictor maximises these measures, so near it they are quadratic in a coefficient.
    if refitted and scoring.gains[name].nested:
        if measure in _OF_RANKS:
            return "nested gain"
        if measure == "brier":
            return "nested loss"
    return "plain"


def _with_errors(
    estimates: Estimates,
    name: str,
    replicates: dict[str, Replicates],
    held_out: HeldOut,
    gain: Gain | None,
) -> Estimates:
    """One model's or gain's resampled estimates, with errors that allow for its refitting."""
    bootstrap = held_out.splits.copies is not None
    instability = _instability(held_out, *(gain[:2] if gain else [name]))
    found = estimates.get(("calibration_slope", name))
    slope = np.nan if found is None else float(found.value)
    # Fitted noise shrinks the slope by its share of the predictions' variance.
    shrinkage, reach = np.maximum(1 - slope, 0), Validated.reach
    if not (gain or bootstrap or np.isnan(slope)):
        error = float(replicates["calibration_slope"].held_out_error())
        reach = slope_reach(slope, error, np.fmax(shrinkage, instability))

    def standard_error(measure: str, each: Replicates) -> Floats:
        nested = estimates[measure, name].shape in ("nested gain", "nested loss")
        # A nested gain's interval allows for refitting. At a cut-off, one repeat's variance
        # already counts each patient whom a fit moves by chance.
        if nested or (gain and measure in _AT_A_CUTOFF):
            return each.held_out_error()
        if gain and measure in _OF_A_SLOPE:
            return each.held_out_error(np.fmax(instability, 1))
        if bootstrap:
            # Its fits are the least like the final one, which these measures feel most.
            sensitive = measure in _OF_RANKS | _OF_A_SLOPE
            return each.held_out_error(1 if sensitive else np.fmin(instability, 1))
        if measure in _OF_RANKS:
            return each.held_out_error(0 if gain else np.fmin(shrinkage, 1))
        smooth = measure not in _OF_A_SLOPE | _OF_ONE_CLASS
        return each.refitted_error() if smooth else each.held_out_error()

    # A score learnt from 63% of the patients lowers the slope more than the final one does.
    out_of_bag = bootstrap and not held_out.splits.folds.all()
    regained = float(np.fmax(-slope, 0)) if gain and out_of_bag else 0.0
    return {
        (measure, name): replace(
            estimates[measure, name],
            standard_error=standard_error(measure, each),
            reach=reach if measure in _OF_A_SLOPE else Validated.reach,
            displaced=regained * (measure == "calibration_slope"),
        )
        for measure, each in replicates.items()
    }


def _for_the_final_cut(estimates: Estimates, outcome: Outcome, horizon: float | None) -> Estimates:
    """Sensitivities and specificities, given how many patients the final model calls positive.

    Where a weak model's risks crowd the cut-off, that share swings from fit to fit. It is known
    without the outcomes, so the final model's own patients do not flatter it.
    """
    everyone = Sample(outcome.status, outcome.time, horizon, np.ones((len(outcome), 1)))
    cases, controls = everyone.cases.sum(), everyone.controls.sum()
    changed: Estimates = {}
    for (measure, name), caught in estimates.items():
        if measure == "sensitivity" and caught.shape == "mean share":
            cleared = estimates["specificity", name]
            more = cases * (caught.apparent - caught.value)
            more -= controls * (cleared.apparent - cleared.value)
            share = float(np.nan_to_num(more / (cases + controls)))
            changed[measure, name] = replace(caught, displaced=share)
            changed["specificity", name] = replace(cleared, displaced=-share)
    return changed


def _instability(held_out: HeldOut, model: str, reference: str | None = None) -> float:
    """The share of the variance of a model's risks, less any reference's, that is fitted noise.

    It shows in how a patient's risk varies between repeats, so with one repeat it is NaN.
    """
    risk = held_out.risk[held_out.models.index(model)]
    if reference is not None:
        risk = risk - held_out.risk[held_out.models.index(reference)]
    risk = risk[:, np.count_nonzero(~np.isnan(risk), axis=0) > 1]
    if not risk.size:
        return np.nan
    share = float(ratio(np.nanvar(risk, axis=0, ddof=1).mean(), np.nanvar(risk)))
    if held_out.splits.copies is not None:
        return share
    # Fits to k - 1 of k folds share so many patients that they vary k - 1 times less than new ones.
    return share * (1 / held_out.shares_scored()[1] - 1)


def _held_to_counts(
    estimates: Estimates, scoring: Scoring, scored: Outcome, *, frozen: bool
) -> Estimates:
    """A count of patients may not vary under reweighting, yet is no surer than its size allows."""
    everyone = Sample(scored.status, scored.time, scoring.horizon, np.ones((len(scored), 1)))
    cases, controls = (float(np.count_nonzero(w)) for w in (everyone.cases, everyone.controls))
    groups = {
        "sensitivity": [cases],
        "specificity": [controls],
        "error": [cases + controls],
        "net_benefit": [cases + controls],
        "nri": [cases, controls],
        "observed": [len(scored) / scoring.calibration_groups],
    }
    # Two frozen models can order all of a few pairs alike.
    pairs = dict.fromkeys(_OF_RANKS if frozen else (), (cases * controls,))

    held = dict(estimates)
    for (measure, name), found in estimates.items():
        if name in scoring.gains and (sizes := groups.get(measure) or pairs.get(measure)):
            error = with_discordant(found.standard_error, sizes)
            held[measure, name] = replace(found, standard_error=error)
        # A stratified split's error can be surer than a count of its patients.
        elif measure in groups and not (frozen and measure == "error" and found.standard_error > 0):
            held[measure, name] = replace(found, patients=sum(groups[measure]))
    return held


def events_behind(measure: str, outcome: Outcome, horizon: float | None) -> int:
    """Return the events that a measure rests on; for two classes, the smaller class."""
    to_the_end = outcome.kind == "time to event" and measure in _OVER_ALL_FOLLOW_UP
    if outcome.time is None or to_the_end:
        return outcome.events
    return int(cases_by(outcome, horizon).sum())
