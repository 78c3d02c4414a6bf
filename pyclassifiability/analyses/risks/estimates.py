"""From held-out predictions to one validated estimate of each measure.

This chooses each measure's standard error and kind of interval, as docs/intervals.md explains.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pyclassifiability.analyses.risks.scoring import Scores, Scoring
from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import HeldOut, Plan, Repeat
from pyclassifiability.learners.training import Study
from pyclassifiability.measures.centres import jackknifed, with_jackknife
from pyclassifiability.measures.discrimination import Pairs, SortedScores
from pyclassifiability.measures.intervals import (
    Estimate,
    Mean,
    Median,
    Replicates,
    frozen_error,
    nested_gain_interval,
    normal_interval,
    ratio_interval,
    share_interval,
    with_discordant,
)
from pyclassifiability.measures.sample import BOOTSTRAP_DRAWS, Sample, bootstrap_weights
from pyclassifiability.resampling.splits import Splits
from pyclassifiability.resampling.workers import Workers

_UNSCORABLE = "the held-out patients lack cases or controls"
_OVER_PAIRS = {"auc", "auc_over_time", "integrated_auc", "c_index", "uno_c", "cpe"}
_OVER_ALL_FOLLOW_UP = {"c_index", "uno_c", "cpe"}
_NOT_SHARES = {"explained_variation", "calibration_slope", "net_benefit"}

# A nested loss is a nested gain in a measure for which lower is better.
Shape = Literal["plain", "share", "ratio", "nested gain", "nested loss"]


@dataclass(frozen=True)
class Validated:
    """A measure or curve.

    ``repeats`` counts those in which it was defined. A share rests on at most ``patients``.
    """

    apparent: Floats
    value: Floats
    standard_error: Floats
    repeats: Floats
    shape: Shape
    patients: float = np.inf

    def interval(self, at: int | tuple[()] = ()) -> Estimate:
        """Return the measure, or one point of the curve, with its 95% limits."""
        value, standard_error = float(self.value[at]), float(self.standard_error[at])
        match self.shape:
            case "plain":
                return normal_interval(value, standard_error)
            case "share":
                return share_interval(value, standard_error, self.patients)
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
        value, events = replicates[..., 0], _events(measure, scored, scoring.horizon)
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
    return _held_to_counts(estimates, scoring, scored)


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
    copies = splits.copies if splits.copies is not None and splits.folds.all() else None
    tasks = (
        _Task(scoring, held_out.repeat(r), None if copies is None else copies[r]) for r in usable
    )
    scored = workers.map(_score, tasks, "measures", len(usable))
    if splits.scheme == "split sample":
        ((scores, _),) = scored
        return of_one_model(scores, scoring, outcome.take(held_out.repeat(0).rows), apparent)

    values: dict[tuple[str, str], Mean | Median] = {}
    replicates: dict[tuple[str, str], Replicates] = {}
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
                replicates.setdefault(key, Replicates(*shares, average, centres)).add(each)

    estimates: Estimates = {}
    for key, mean in values.items():
        (measure, name), value = key, mean.value()
        missing = standard_error = np.full_like(value, np.nan)
        if (gain := scoring.gains.get(name)) and (measure, gain.model) in estimates:
            value = estimates[measure, gain.model].value - estimates[measure, gain.reference].value
        shape = _shape(measure, name, scoring, refitted=True)
        if key in replicates:
            standard_error = _standard_error(replicates[key], measure, shape, splits)
        own = missing if apparent is None else apparent[key][..., 0]
        estimates[key] = Validated(own, value, standard_error, mean.count, shape)
    return _held_to_counts(estimates, scoring, outcome)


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
    standard_error = _standard_error(replicates, "c_index", "plain", held_out.splits)
    return float(replicates.average.value()[0]), float(standard_error)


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
        return "plain" if measure in _NOT_SHARES else "share"
    # The true predictor maximises these measures, so near it they are quadratic in a coefficient.
    if refitted and scoring.gains[name].nested:
        if measure in _OVER_PAIRS:
            return "nested gain"
        if measure == "brier":
            return "nested loss"
    return "plain"


def _standard_error(replicates: Replicates, measure: str, shape: Shape, splits: Splits) -> Floats:
    if shape in ("nested gain", "nested loss"):
        # Its interval allows for the refitting.
        return replicates.held_out_error()
    # Refitting is what moves a slope from 1, and the bootstrap's fits are least like the final one.
    if measure == "calibration_slope" or splits.copies is not None:
        return replicates.bounding_error()
    return replicates.held_out_error() if measure in _OVER_PAIRS else replicates.refitted_error()


def _held_to_counts(estimates: Estimates, scoring: Scoring, scored: Outcome) -> Estimates:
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

    def held(found: Validated, name: str, sizes: list[float]) -> Validated:
        if name in scoring.gains:
            return replace(found, standard_error=with_discordant(found.standard_error, sizes))
        return replace(found, patients=sum(sizes))

    return estimates | {
        (measure, name): held(found, name, groups[measure])
        for (measure, name), found in estimates.items()
        if measure in groups
    }


def _events(measure: str, outcome: Outcome, horizon: float | None) -> int:
    """The events that a measure rests on; for two classes, the smaller class."""
    to_the_end = outcome.kind == "time to event" and measure in _OVER_ALL_FOLLOW_UP
    if outcome.time is None or horizon is None or to_the_end:
        return outcome.events
    return int(np.sum(outcome.poor & (outcome.time <= horizon)))
