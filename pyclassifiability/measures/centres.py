"""Uncertainty that comes from the centres: their jackknife, and pooling their estimates."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from pyclassifiability.arrays import Floats, Ints

# With fewer, the variation between centres cannot be estimated.
FEWEST_FOR_SPREAD = 4
# Not 0, so that a measure stays defined without the centre that has the longest follow-up.
_LEFT_OUT = 1e-9


class Pooled(NamedTuple):
    """A mean over centres and its 95% interval, their ``spread``, and a new centre's interval."""

    value: float
    lower: float
    upper: float
    spread: float
    new_centre_lower: float
    new_centre_upper: float


def jackknifed(centres: Ints | None) -> int:
    """Return how many of these centres, numbered from 0, are left out in turn: all, or none."""
    count = 0 if centres is None else int(centres.max()) + 1
    return count if count >= FEWEST_FOR_SPREAD else 0


def with_jackknife(weights: Floats, centres: Ints | None) -> Floats:
    """Add to patients x weightings one that leaves out each centre, if there are enough."""
    if centres is None or not (count := jackknifed(centres)):
        return weights
    return np.hstack([weights, np.where(centres[:, None] == np.arange(count), _LEFT_OUT, 1.0)])


def at_least_jackknife(standard_error: Floats | float, without_each: Floats) -> Floats:
    """Raise a standard error to that of the measure without each centre, along the last axis.

    The latter is scaled so that 1.96 of them reach Student's 95% limits.
    """
    if not (count := without_each.shape[-1]):
        return np.asarray(standard_error)
    error = np.sqrt((count - 1) * without_each.var(axis=-1)) * stdtrit(count - 1, 0.975)
    return np.asarray(np.maximum(standard_error, np.nan_to_num(error / ndtri(0.975))))


def pooled(values: Floats, standard_errors: Floats, events: Ints) -> Pooled:
    """Pool centres' estimates by DerSimonian and Laird, with Hartung and Knapp's interval.

    Each centre's variance is taken as one constant over its ``events``: its own estimate of it
    would favour the centres that did best by chance. Too few centres get a fixed-effect mean.
    """
    count = len(values)
    variances = max(np.average(standard_errors**2 * events, weights=events), 1e-24) / events
    weights = 1 / variances
    mean = float(np.average(values, weights=weights))
    if count < FEWEST_FOR_SPREAD:
        margin = float(ndtri(0.975) / np.sqrt(weights.sum()))
        return Pooled(mean, mean - margin, mean + margin, np.nan, np.nan, np.nan)
    excess = weights @ (values - mean) ** 2 - (count - 1)
    between = max(float(excess / (weights.sum() - weights @ weights / weights.sum())), 0.0)
    weights = 1 / (variances + between)
    mean = float(np.average(values, weights=weights))
    variance = max(float(weights @ (values - mean) ** 2) / (count - 1), 1) / weights.sum()
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt(variance))
    reach = float(stdtrit(count - 2, 0.975) * np.sqrt(variance + between))
    return Pooled(mean, mean - margin, mean + margin, between**0.5, mean - reach, mean + reach)
