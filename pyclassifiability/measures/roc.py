"""The ROC curve and the area under it, for two classes or at a horizon."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.outcomes import EVENT
from pyclassifiability.measures.estimate import (
    Estimate,
    normal_interval,
    ratio,
    share_interval,
    value_and_error,
)
from pyclassifiability.measures.sample import Sample, checked_sample


@dataclass(frozen=True)
class RocCurve:
    """The rates of calling a patient positive at or above each threshold, highest first."""

    threshold: Floats
    false_positive_rate: Floats
    sensitivity: Floats


def auc(
    event: ArrayLike,
    score: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The probability that a case scores higher than a control; ties count one half.

    For two classes this is ``pROC::auc`` with DeLong's interval, and the direction is never
    flipped. At a horizon it is the cumulative/dynamic AUC of ``riskRegression::Score``, with
    Kaplan-Meier censoring weights; patients with a competing event are controls.

    Parameters
    ----------
    event
        1 for the event or poor class, otherwise 0. With ``time``, 2 is a competing event.
    score
        Higher means higher risk.
    time, horizon
        Each patient's follow-up, and the time by which an event makes a case.
    """
    sample = checked_sample(event, time, horizon)
    scores = sample.scores(score)
    value, error = value_and_error(Ranking(sample, scores).auc(sample.cases, sample.controls))
    if sample.timed:
        return share_interval(value, error)
    plain = normal_interval(value, _delong_error(scores, sample))
    return Estimate(value, max(plain.lower, 0.0), min(plain.upper, 1.0))


def integrated_auc(
    event: ArrayLike, score: ArrayLike, *, time: ArrayLike, times: ArrayLike
) -> Estimate:
    """The mean of :func:`auc` over ``times``, each weighted by the incidence since the last."""
    grid = np.unique(np.asarray(times, dtype=np.float64))
    sample = checked_sample(event, time, grid[-1])
    over_time = auc_over_time_of(sample, sample.scores(score)[None], grid)
    return share_interval(*value_and_error(integrated_auc_of(sample, over_time, grid)[0]))


def roc_curve(
    event: ArrayLike,
    score: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> RocCurve:
    """The curve whose area is :func:`auc`, with the same arguments."""
    sample = checked_sample(event, time, horizon, draws=0)
    return _roc(sample.scores(score), sample.cases[:, 0], sample.controls[:, 0])


class Ranking:
    """Patients sorted by fold and score, from which the AUC at any time takes one pass."""

    def __init__(self, sample: Sample, score: Floats) -> None:
        fold_start = sample.folds * len(sample)
        key = fold_start + np.unique(score, return_inverse=True)[1]
        self._order = np.argsort(key)
        # For each patient: where their fold starts, their ties start and end, their fold ends.
        self._bounds = np.searchsorted(
            key[self._order], [fold_start, key, key + 1, fold_start + len(sample)]
        )

    def auc(self, cases: Floats, controls: Floats) -> Floats:
        running = np.zeros((len(controls) + 1, controls.shape[1]))
        np.cumsum(controls[self._order], axis=0, out=running[1:])
        rows = np.flatnonzero(cases[:, 0])
        start, below, not_above, end = running[self._bounds[:, rows]]
        outranked = ((below - start) + (not_above - start)) / 2
        return ratio((cases[rows] * outranked).sum(0), (cases[rows] * (end - start)).sum(0))


def auc_over_time_of(sample: Sample, scores: Floats, times: Floats) -> Floats:
    """Models x times x weightings."""
    rankings = [Ranking(sample, score) for score in scores]
    by_time = []
    for time in times:
        cases, controls = sample.cases_at(time), sample.controls_at(time)
        by_time.append([ranking.auc(cases, controls) for ranking in rankings])
    return np.swapaxes(by_time, 0, 1)


def integrated_auc_of(sample: Sample, auc_over_time: Floats, times: Floats) -> Floats:
    incidence = sample.table.at(sample.table.incidence, times, start=0)
    weights = np.diff(incidence, axis=0, prepend=0) * ~np.isnan(auc_over_time)
    return ratio(np.nansum(weights * auc_over_time, axis=1), weights.sum(axis=1))


def mean_roc_of(sample: Sample, score: Floats, false_positive_rates: Floats) -> Floats:
    """Sensitivity at each rate, averaged over folds with the weights that the AUC gives them."""
    total, pairs = np.zeros_like(false_positive_rates), 0.0
    for rows in sample.fold_rows():
        cases, controls = sample.cases[rows, 0], sample.controls[rows, 0]
        if weight := cases.sum() * controls.sum():
            curve = _roc(score[rows], cases, controls)
            total += weight * np.interp(
                false_positive_rates, curve.false_positive_rate, curve.sensitivity
            )
            pairs += weight
    return ratio(total, pairs)


def _roc(score: Floats, cases: Floats, controls: Floats) -> RocCurve:
    negated, position = np.unique(-score, return_inverse=True)
    false, true = (np.r_[0, np.bincount(position, w).cumsum()] for w in (controls, cases))
    return RocCurve(np.r_[np.inf, -negated], false / false[-1], true / true[-1])


def _delong_error(score: Floats, sample: Sample) -> float:
    cases, controls = score[sample.status == EVENT], score[sample.status != EVENT]
    if min(len(cases), len(controls)) < 2:
        return np.nan
    variance = 0.0
    for own, other in (cases, np.sort(controls)), (controls, np.sort(cases)):
        below = np.searchsorted(other, own, "left") + np.searchsorted(other, own, "right")
        variance += np.var(below / (2 * len(other)), ddof=1) / len(own)
    return float(np.sqrt(variance))
