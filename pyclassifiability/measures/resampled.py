"""A measure that is averaged over resamples as they arrive, and its sampling error.

Reweighting the held-out patients shows how much the average depends on who was tested. Each
patient also trained the models that predicted the others, and that adds variance where the fits
are unstable: for a rule learnt from noise, as much again. The instability shows in how far one
patient's influence on the measure differs from resample to resample.
"""

import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.measures.estimate import ratio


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
    """A measure under the same patient weightings (its last axis), in repeat after repeat."""

    def __init__(self, average: type[Mean | Median] = Mean) -> None:
        self.average, self._variance, self._repeats = average(), average(), 0

    def add(self, replicates: Floats) -> None:
        self.average.add(replicates)
        self._variance.add(_variance(replicates))
        self._repeats += 1

    def error(self, scored: float, each_fit_scores: float) -> Floats:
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
