"""A value with its 95% interval."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pyclassifiability.arrays import Floats

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. ``float(estimate)`` is the value."""

    value: float
    lower: float
    upper: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.lower:.3f} to {self.upper:.3f})"


def normal_interval(value: float, error: float) -> Estimate:
    """The value, give or take 1.96 standard errors."""
    return Estimate(float(value), float(value - Z_95 * error), float(value + Z_95 * error))


def ratio_interval(value: float, error: float) -> Estimate:
    """An interval that is symmetric on the log scale."""
    with np.errstate(over="ignore"):
        factor = np.exp(Z_95 * ratio(error, value))
    return Estimate(float(value), float(value / factor), float(value * factor))


def share_interval(value: float, error: float, patients: float = np.inf) -> Estimate:
    """Wilson's interval, for the count that would give this error, but at most ``patients``."""
    value = float(np.clip(value, 0, 1))
    spread = value * (1 - value)
    if np.isnan(value + error):
        return Estimate(value, np.nan, np.nan)
    count = min(patients, spread / error**2 if error > 1e-12 and spread > 0 else np.inf)
    shrink = Z_95**2 / count
    centre = (value + shrink / 2) / (1 + shrink)
    half = np.sqrt(shrink * spread + shrink**2 / 4) / (1 + shrink)
    return Estimate(
        value, float(np.clip(centre - half, 0, value)), float(np.clip(centre + half, value, 1))
    )


def value_and_error(replicates: Floats) -> tuple[float, float]:
    """A measure under a sample's first weighting, and its spread under the others."""
    return float(replicates[0]), float(np.std(replicates[1:], ddof=1))


def ratio(numerator: Floats | float, denominator: Floats | float) -> Floats:
    """A quotient that is NaN, without a warning, where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))
