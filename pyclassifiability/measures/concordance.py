"""Concordance between scores and times to event."""

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.outcomes import CENSORED, COMPETING, EVENT
from pyclassifiability.errors import InputError
from pyclassifiability.measures.estimate import Estimate, ratio, share_interval, value_and_error
from pyclassifiability.measures.roc import auc
from pyclassifiability.measures.sample import Sample, blocks, checked_sample
from pyclassifiability.measures.slope import slope_of


def c_index(
    event: ArrayLike,
    score: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of comparable pairs in which the earlier event has the higher score.

    Tied scores count one half. A patient censored at the time of an event outlived it, and tied
    events are not compared. This is Harrell's C, ``survival::concordance(reverse = TRUE)``. With
    competing events it is Wolbers' concordance, as ``pec::cindex``; with no times, the AUC.

    Parameters
    ----------
    event, score, time
        As for :func:`auc`. Higher scores mean higher risk.
    horizon
        Count only events up to this time. By default, all follow-up.
    """
    if time is None:
        return auc(event, score, horizon=horizon)
    sample = checked_sample(event, time, horizon, needs_horizon=False)
    pairs = Pairs(sample, sample.scores(score), sample.horizon)
    return share_interval(
        *value_and_error(pairs.wolbers() if sample.competing else pairs.harrell())
    )


def uno_c(
    event: ArrayLike, score: ArrayLike, *, time: ArrayLike, horizon: float | None = None
) -> Estimate:
    """:func:`c_index` weighted so as not to depend on censoring: ``timewt = "n/G2"`` in R.

    With competing events it is Wolbers' concordance, which is weighted already.
    """
    sample = checked_sample(event, time, horizon, needs_horizon=False)
    pairs = Pairs(sample, sample.scores(score), sample.horizon)
    return share_interval(*value_and_error(pairs.wolbers() if sample.competing else pairs.uno()))


def cpe(
    event: ArrayLike, linear_predictor: ArrayLike, *, time: ArrayLike, refit: bool = True
) -> Estimate:
    """Gönen and Heller's concordance probability estimate; ties count one half.

    The formula sees no outcomes, so the predictor is first rescaled by its Cox slope in these
    patients, as ``survival::royston`` does with new data. Higher means higher risk: a predictor
    that points the wrong way gets less than 0.5. ``refit=False`` takes the slope to be 1, which
    is right only for the patients that the model was fitted to.
    """
    sample = checked_sample(event, time, None, needs_horizon=False)
    if sample.competing:
        raise InputError("The CPE is not defined with competing events. Use c_index.")
    predictor = sample.scores(linear_predictor, "linear_predictor")
    slopes = slope_of(sample, predictor)
    if not refit:
        slopes += 1 - slopes[0]
    return share_interval(*value_and_error(cpe_of(sample, predictor, slopes)))


class Pairs:
    """For each event up to a time, the weight of the patients it is compared with and outranks."""

    def __init__(self, sample: Sample, score: Floats, until: float = np.inf) -> None:
        self._sample, self._score = sample, score
        self._events = np.flatnonzero((sample.status == EVENT) & (sample.time <= until))
        self._outlived = self._tally(competing=False)

    def harrell(self) -> Floats:
        return self._share(self._outlived, 1)

    def uno(self) -> Floats:
        return self._share(self._outlived, self._sample.uncensored_before[self._events] ** 2)

    def wolbers(self) -> Floats:
        uncensored = self._sample.uncensored_after[self._events]
        tally = self._tally(competing=True)
        # pec divides by zero where follow-up ends at an event; such pairs are left out here.
        tally += self._outlived / np.where(uncensored == 0, np.inf, uncensored)
        return self._share(tally, self._sample.uncensored_before[self._events])

    def _share(self, tally: Floats, followed: Floats | float) -> Floats:
        weights = self._sample.weights[self._events] / followed
        return ratio(*np.einsum("kew,ew->kw", tally, weights))

    def _tally(self, *, competing: bool) -> Floats:
        """(Outranked, compared) x events x weightings."""
        sample = self._sample
        tally = np.zeros((2, len(self._events), sample.weights.shape[1]))
        for rows in sample.fold_rows():
            in_fold = np.flatnonzero(sample.folds[self._events] == sample.folds[rows[0]])
            others = rows[sample.status[rows] == COMPETING] if competing else rows
            time, status, score = sample.time[others], sample.status[others], self._score[others]
            weights = sample.weights[others]
            if competing:
                weights /= sample.uncensored_before[others]
            for block in blocks(in_fold, len(others)):
                events = self._events[block, None]
                own = sample.time[events]
                if competing:
                    compared = time <= own
                else:
                    compared = (time > own) | ((time == own) & (status == CENSORED))
                outranked = (np.sign(self._score[events] - score) + 1) / 2
                tally[:, block] = np.stack([outranked * compared, compared]) @ weights
        return tally


def cpe_of(sample: Sample, predictor: Floats, slopes: Floats) -> Floats:
    """The CPE at each weighting's slope, taken as linear in the slope around the first."""
    weights = sample.weights
    if np.isnan(slopes[0]):
        constant = all(np.ptp(predictor[rows]) == 0 for rows in sample.fold_rows())
        return np.full_like(slopes, 0.5 if constant else np.nan)
    excess, pairs, gradient = np.zeros_like(slopes), np.zeros_like(slopes), 0.0
    for rows in sample.fold_rows():
        others = weights[rows]
        pairs += others.sum(axis=0) ** 2 - np.einsum("ij,ij->j", others, others)
        for block in blocks(rows, len(rows)):
            distance = np.abs(predictor[block, None] - predictor[rows])
            lean = np.tanh(slopes[0] * distance / 2) / 2  # The logistic function less one half.
            excess += (weights[block] * (lean @ others)).sum(axis=0)
            gradient += np.vdot(distance, 0.25 - lean**2)
    drift: Floats = ratio(gradient, pairs[0]) * (slopes - slopes[0])
    return 0.5 + ratio(excess, pairs) + drift
