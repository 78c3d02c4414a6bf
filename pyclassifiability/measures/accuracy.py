"""How far predicted probabilities lie from what happened."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats, Ints, blocks
from pyclassifiability.cohort.outcomes import EVENT
from pyclassifiability.errors import InputError
from pyclassifiability.measures.intervals import (
    Estimate,
    normal_interval,
    ratio,
    share_interval,
    value_and_standard_error,
)
from pyclassifiability.measures.sample import Sample, checked_sample

# Predicted survival of patients (row numbers) at the sample's distinct times (their positions).
# The two arguments broadcast.
SurvivalCurves = Callable[[Ints, Ints], Floats]


def brier(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The mean squared difference of outcome and predicted risk; lower is better.

    At a horizon it has censoring weights, as in ``riskRegression::Score``.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    risk
        Each patient's predicted probability of the poor class, or of the event by the horizon.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The Brier score, with its 95% interval.

    References
    ----------
    Brier (1950), Monthly Weather Review 78:1.
    Graf et al. (1999), Statistics in Medicine 18:2529.

    Examples
    --------
    >>> round(brier([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).value, 3)
    0.185
    """
    sample = checked_sample(event, time, horizon)
    return share_interval(*value_and_standard_error(brier_of(sample, sample.risks(risk))))


def inaccuracy(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    time: ArrayLike | None = None,
    times: ArrayLike | None = None,
) -> Estimate:
    """The mean absolute difference of outcome and predicted risk; lower is better.

    With ``time`` it is Schemper and Henderson's D. It rewards overconfidence, so do not choose
    between models by it.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. No event may compete.
    risk
        One probability for each patient. With ``time``, a patients x ``times`` matrix of 1 -
        survival, read as step functions that start at 0.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    times
        The rising times of the columns of ``risk``.

    Returns
    -------
    Estimate
        The inaccuracy, with its 95% interval.

    References
    ----------
    Schemper and Henderson (2000), Biometrics 56:249.
    Schemper (2003), Statistics in Medicine 22:2299.

    Examples
    --------
    >>> round(inaccuracy([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).value, 3)
    0.35
    """
    model, _ = _inaccuracies(event, risk, time, times)
    return share_interval(*value_and_standard_error(model))


def explained_variation(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    time: ArrayLike | None = None,
    times: ArrayLike | None = None,
) -> Estimate:
    """(D0 - D) / D0, where D is :func:`inaccuracy`.

    D0 is that of these patients' own prevalence or Kaplan-Meier curve.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. No event may compete.
    risk
        One probability for each patient. With ``time``, a patients x ``times`` matrix of 1 -
        survival, read as step functions that start at 0.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    times
        The rising times of the columns of ``risk``.

    Returns
    -------
    Estimate
        The share of D0 that the predictions remove, with its 95% interval.

    References
    ----------
    Schemper and Henderson (2000), Biometrics 56:249.
    Schemper (2003), Statistics in Medicine 22:2299.

    Examples
    --------
    >>> round(explained_variation([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1]).value, 3)
    0.3
    """
    model, baseline = _inaccuracies(event, risk, time, times)
    return normal_interval(*value_and_standard_error(1 - ratio(model, baseline)))


def brier_of(sample: Sample, risk: Floats) -> Floats:
    return (1 - risk) ** 2 @ sample.cases + risk**2 @ sample.controls


def absolute_error_of(sample: Sample, risk: Floats) -> Floats:
    return (1 - risk) @ sample.cases + risk @ sample.controls


def schemper_henderson_of(sample: Sample, survival: SurvivalCurves) -> Floats:
    table, time_weights = sample.unweighted_table, sample.events_if_uncensored
    event_times = np.flatnonzero(table.events[:, 0])
    total = np.zeros_like(sample.total)
    for rows in blocks(np.arange(len(sample)), len(event_times)):
        own_time = table.position[rows]
        predicted = survival(rows[:, None], event_times)
        # The probability of being alive at each time, given what was seen.
        at_exit = np.where(sample.status[rows] == EVENT, 0, survival(rows, own_time))[:, None]
        alive = np.divide(predicted, at_exit, out=np.zeros_like(predicted), where=at_exit > 1e-300)
        alive[event_times < own_time[:, None]] = 1
        distance = predicted + alive * (1 - 2 * predicted)
        total += (sample.weights[rows] * (distance @ time_weights)).sum(axis=0)
    return ratio(total, sample.total * time_weights.sum(axis=0))


def _inaccuracies(
    event: ArrayLike, risk: ArrayLike, time: ArrayLike | None, times: ArrayLike | None
) -> tuple[Floats, Floats]:
    """The inaccuracy of a caller's predictions, and that of no covariates."""
    sample = checked_sample(event, time, None, needs_horizon=False)
    if not sample.timed:
        prevalence = np.full(len(sample), sample.status.mean())
        return absolute_error_of(sample, sample.risks(risk)), absolute_error_of(sample, prevalence)
    if sample.competing:
        raise InputError("Schemper and Henderson's measure is not defined with competing events.")
    matrix, grid = np.asarray(risk, dtype=np.float64), np.asarray(times, dtype=np.float64)
    if grid.ndim != 1 or matrix.shape != (len(sample), grid.size) or not all(np.diff(grid) > 0):
        raise InputError("With time, give risk as a patients x times matrix, and its rising times.")
    if not (np.all((matrix >= 0) & (matrix <= 1)) and np.all(np.diff(matrix) >= -1e-12)):
        raise InputError("Each row of risk must rise within 0 to 1. Give 1 - survival.")
    survival = np.column_stack([np.ones(len(sample)), 1 - matrix])
    column = np.searchsorted(grid, sample.unweighted_table.times, side="right")
    kaplan_meier = np.broadcast_to(
        sample.unweighted_table.event_free[:, 0], (len(sample), len(column))
    )
    return (
        schemper_henderson_of(sample, lambda rows, at: survival[rows, column[at]]),
        schemper_henderson_of(sample, lambda rows, at: kaplan_meier[rows, at]),
    )
