"""From held-out predictions to one validated estimate of each measure."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.analyses.risks.scoring import Scores, Scoring
from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import HeldOut, Plan, Repeat
from pyclassifiability.learners.training import Study
from pyclassifiability.measures.discrimination import Pairs, SortedScores
from pyclassifiability.measures.intervals import Mean, Median, Replicates
from pyclassifiability.measures.sample import BOOTSTRAP_DRAWS, Sample, bootstrap_weights
from pyclassifiability.resampling.workers import Workers

_UNSCORABLE = "the held-out patients lack cases or controls"


@dataclass(frozen=True)
class Validated:
    """A measure or curve. ``repeats`` counts those in which it was defined."""

    apparent: Floats
    value: Floats
    standard_error: Floats
    repeats: Floats


Estimates = dict[tuple[str, str], Validated]


@dataclass(frozen=True, eq=False)
class _Task:
    """For Harrell's bootstrap, ``copies`` says how often each patient trained the repeat's fit."""

    scoring: Scoring
    repeat: Repeat
    copies: Ints | None


def of_one_model(scores: Scores, apparent: Scores | None = None) -> Estimates:
    """Return the estimates of a fixed model, whose only error is the sampling of its patients."""
    estimates = {}
    for key, replicates in scores.items():
        value, others = replicates[..., 0], replicates[..., 1:]
        missing = np.full_like(value, np.nan)
        estimates[key] = Validated(
            apparent=missing if apparent is None else apparent[key][..., 0],
            value=value,
            standard_error=others.std(axis=-1, ddof=1) if others.size else missing,
            repeats=1.0 - np.isnan(value),
        )
    return estimates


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
        return of_one_model(scores, apparent)

    values: dict[tuple[str, str], Mean | Median] = {}
    replicates: dict[tuple[str, str], Replicates] = {}
    for scores, in_sample in scored:
        for key, each in scores.items():
            # A fit whose predictions hardly vary can have any slope at all.
            average = Median if key[0] == "calibration_slope" else Mean
            value = each[..., 0]
            if in_sample is not None and apparent is not None:
                value = apparent[key][..., 0] - (in_sample[key][..., 0] - value)
            values.setdefault(key, average()).add(value)
            if each.shape[-1] > 1:
                replicates.setdefault(key, Replicates(average)).add(each)

    estimates: Estimates = {}
    shares = held_out.shares_scored(usable)
    for key, mean in values.items():
        (measure, name), value = key, mean.value()
        missing = standard_error = np.full_like(value, np.nan)
        if name in scoring.gains and (measure, scoring.gains[name][0]) in estimates:
            model, reference = (estimates[measure, each].value for each in scoring.gains[name])
            value = model - reference
        if key in replicates:
            widening = _widening(measure, name in scoring.gains, splits.copies is not None)
            standard_error = replicates[key].standard_error(*shares) * widening
        own = missing if apparent is None else apparent[key][..., 0]
        estimates[key] = Validated(own, value, standard_error, mean.count)
    return estimates


def concordances(held_out: HeldOut, study: Study, draws: int = BOOTSTRAP_DRAWS) -> Floats:
    """Return repeats x models x weightings: the AUC or, over time, the c-index, and no more."""
    weights, values = bootstrap_weights(len(study), study.seed, draws), []
    for repeat in held_out.repeats():
        outcome = study.outcome.take(repeat.rows)
        # Leave-one-out has no pairs within a fold.
        folds = repeat.folds if len(repeat.hazards) < len(repeat.rows) else None
        sample = Sample(outcome.status, outcome.time, None, weights[repeat.rows], folds)
        values.append([_concordance(sample, score) for score in repeat.score])
    return np.array(values)


def mean_over_repeats(values: Floats, held_out: HeldOut) -> tuple[float, float]:
    """Return the mean of a measure's repeats x weightings, and its standard error."""
    replicates = Replicates()
    for repeat in values:
        replicates.add(repeat)
    standard_error = replicates.standard_error(*held_out.shares_scored())
    return float(replicates.average.value()[0]), float(standard_error)


def _concordance(sample: Sample, score: Floats) -> Floats:
    if not sample.timed:
        return SortedScores(sample, score).auc(sample.cases, sample.controls)
    pairs = Pairs(sample, score)
    return pairs.wolbers() if sample.competing else pairs.harrell()


def _score(plan: Plan, task: _Task) -> tuple[Scores, Scores | None]:
    """A repeat's scores and, for Harrell's correction, its fit's on its own training sample."""
    outcome, weights = plan.study.outcome, bootstrap_weights(len(plan.study), plan.study.seed)
    scores = task.scoring.score(task.repeat, outcome, weights)
    if task.copies is None:
        return scores, None
    in_sample = task.repeat.take(np.repeat(task.repeat.rows, task.copies))
    return scores, task.scoring.score(in_sample, outcome, weights[:, :1])


def _widening(measure: str, is_gain: bool, bootstrap: bool) -> float:
    """For what the patients and the refitting leave out. Set on pilot simulations."""
    if measure == "calibration_slope":
        # The final model's true slope varies between cohorts too, and not with its estimate.
        return 2**0.5
    # Resamples train on fewer patients than the final model, which costs the larger model more.
    if measure == "brier" and is_gain:
        return 4 / 3
    return 1.2 if bootstrap else 1.0
