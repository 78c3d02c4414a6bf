"""Measures of the decision to call a patient positive at or above a cut-off."""

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats
from pyclassifiability.errors import InputError
from pyclassifiability.measures.estimate import (
    Estimate,
    normal_interval,
    ratio,
    share_interval,
    value_and_error,
)
from pyclassifiability.measures.sample import Sample, checked_sample


def sensitivity(
    event: ArrayLike,
    score: ArrayLike,
    *,
    cutoff: float = 0.5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of cases whose score is at or above the cut-off, with Wilson's interval.

    Predicted classes, as 0 and 1, serve as scores. Other arguments are as for :func:`auc`.
    """
    sample = checked_sample(event, time, horizon)
    replicates = sensitivity_of(sample, sample.scores(score), cutoff)
    return _wilson(sample, replicates, sample.cases)


def specificity(
    event: ArrayLike,
    score: ArrayLike,
    *,
    cutoff: float = 0.5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of controls whose score is below the cut-off. See :func:`sensitivity`."""
    sample = checked_sample(event, time, horizon)
    replicates = specificity_of(sample, sample.scores(score), cutoff)
    return _wilson(sample, replicates, sample.controls)


def error_rate(
    event: ArrayLike,
    score: ArrayLike,
    *,
    cutoff: float = 0.5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of all patients on the wrong side of the cut-off. See :func:`sensitivity`."""
    sample = checked_sample(event, time, horizon)
    replicates = error_of(sample, sample.scores(score), cutoff)
    return _wilson(sample, replicates, sample.cases + sample.controls)


def net_benefit(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    threshold: float,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """One point of the decision curve, for treating patients whose risk is at least ``threshold``.

    True positives per patient, less false positives per patient times the odds of the threshold.
    Other arguments are as for :func:`auc`.
    """
    check_thresholds([threshold], "threshold")
    sample = checked_sample(event, time, horizon)
    replicates = net_benefit_of(sample, sample.risks(risk), np.array([threshold]))
    return normal_interval(*value_and_error(replicates[0]))


def check_thresholds(thresholds: ArrayLike, name: str) -> None:
    """Refuse risks that are not rising and strictly between 0 and 1."""
    if not np.all(np.diff(np.r_[0, np.asarray(thresholds), 1]) > 0):
        raise InputError(
            f"{name} must be above 0 and below 1 (0.2 for 20%), and several must rise."
        )


def sensitivity_of(sample: Sample, score: Floats, cutoff: float) -> Floats:
    return ratio((score >= cutoff) @ sample.cases, sample.cases.sum(axis=0))


def specificity_of(sample: Sample, score: Floats, cutoff: float) -> Floats:
    return ratio((score < cutoff) @ sample.controls, sample.controls.sum(axis=0))


def error_of(sample: Sample, score: Floats, cutoff: float) -> Floats:
    return np.asarray((score < cutoff) @ sample.cases + (score >= cutoff) @ sample.controls)


def net_benefit_of(sample: Sample, risk: Floats, thresholds: Floats) -> Floats:
    """Thresholds x weightings."""
    treated, odds = risk >= thresholds[:, None], (thresholds / (1 - thresholds))[:, None]
    return np.asarray(treated @ sample.cases - odds * (treated @ sample.controls))


def _wilson(sample: Sample, replicates: Floats, counted: Floats) -> Estimate:
    value, error = value_and_error(replicates)
    # Without censoring the count itself gives the interval.
    return share_interval(value, error if sample.timed else 0, int(np.count_nonzero(counted[:, 0])))
