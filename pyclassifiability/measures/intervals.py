"""A value with its 95% interval, from one sample or averaged over resamples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pyclassifiability.arrays import Floats

Z_95 = float(ndtri(0.975))


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. ``float(estimate)`` is the value.

    Parameters
    ----------
    value
        The measure in these patients.
    lower, upper
        The limits of its 95% interval.

    Examples
    --------
    >>> print(Estimate(0.75, 0.6, 0.9))
    0.750 (0.600 to 0.900)
    """

    value: float
    lower: float
    upper: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.lower:.3f} to {self.upper:.3f})"


def normal_interval(value: float, standard_error: float) -> Estimate:
    """The value, give or take 1.96 standard errors."""
    return Estimate(
        float(value), float(value - Z_95 * standard_error), float(value + Z_95 * standard_error)
    )


def ratio_interval(value: float, standard_error: float) -> Estimate:
    """An interval that is symmetric on the log scale."""
    with np.errstate(over="ignore"):
        factor = np.exp(Z_95 * ratio(standard_error, value))
    return Estimate(float(value), float(value / factor), float(value * factor))


def share_interval(value: float, standard_error: float, patients: float = np.inf) -> Estimate:
    """Wilson's interval, for the count that gives this standard error, at most ``patients``."""
    value = float(np.clip(value, 0, 1))
    spread = value * (1 - value)
    if np.isnan(value + standard_error):
        return Estimate(value, np.nan, np.nan)
    count = min(
        patients, spread / standard_error**2 if standard_error > 1e-12 and spread > 0 else np.inf
    )
    shrink = Z_95**2 / count
    centre = (value + shrink / 2) / (1 + shrink)
    half = np.sqrt(shrink * spread + shrink**2 / 4) / (1 + shrink)
    return Estimate(
        value, float(np.clip(centre - half, 0, value)), float(np.clip(centre + half, value, 1))
    )


def value_and_standard_error(replicates: Floats) -> tuple[float, float]:
    """A measure under a sample's first weighting, and its spread under the others."""
    return float(replicates[0]), float(np.std(replicates[1:], ddof=1))


def ratio(numerator: Floats | float, denominator: Floats | float) -> Floats:
    """A quotient that is NaN, without a warning, where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


class Mean:
    """Of equally shaped arrays, cell by cell, passing over NaN. It keeps only their sum."""

    def __init__(self) -> None:
        self._total, self.count = np.zeros(()), np.zeros(())

    def add(self, values: Floats) -> None:
        defined = ~np.isnan(values)
        self._total, self.count = self._total + np.where(defined, values, 0), self.count + defined

    def value(self) -> Floats:
        return ratio(self._total, self.count)


class Median:
    """As `Mean`, but it has to keep every array."""

    def __init__(self) -> None:
        self._arrays: list[Floats] = []

    def add(self, values: Floats) -> None:
        self._arrays.append(values)

    @property
    def count(self) -> Floats:
        return np.asarray(np.sum(~np.isnan(self._arrays), axis=0, dtype=np.float64))

    def value(self) -> Floats:
        undefined = self.count == 0
        return np.where(undefined, np.nan, np.nanmedian(np.where(undefined, 0, self._arrays), 0))


class Replicates:
    """A measure under the same patient weightings (its last axis), in repeat after repeat.

    Reweighting the held-out patients shows how much the average depends on who was tested. Each
    patient also trained the models that predicted the others, and that adds variance where the
    fits are unstable: for a rule learnt from noise, as much again. The instability shows in how
    far one patient's influence on the measure differs from resample to resample.
    """

    def __init__(self, average: type[Mean | Median] = Mean) -> None:
        self.average, self._variance, self._repeats = average(), average(), 0

    def add(self, replicates: Floats) -> None:
        self.average.add(replicates)
        self._variance.add(_variance(replicates))
        self._repeats += 1

    def standard_error(self, scored: float, each_fit_scores: float) -> Floats:
        """The standard error of the average, for the patients and the refitting.

        The arguments are the share of the cohort that one repeat scores, and that one fit scores.
        """
        patients, repeats = _variance(self.average.value()), self._repeats
        if repeats == 1:
            return np.asarray(np.sqrt(2 * patients))
        one_repeat = scored * self._variance.value()
        unstable = np.maximum(one_repeat - patients, 0) * repeats / (repeats - 1)
        refitting = np.minimum(unstable / each_fit_scores, one_repeat)
        return np.asarray(np.sqrt(patients + refitting))


def _variance(replicates: Floats) -> Floats:
    return np.asarray(np.var(replicates[..., 1:], axis=-1, ddof=1))
