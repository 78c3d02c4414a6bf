"""The sampling error of a measure that is averaged over resamples.

Reweighting the held-out patients shows how much the average depends on who was tested. Each
patient also trained the models that predicted the others, and that adds variance where the fits
are unstable: for a rule learnt from noise, as much again. The instability shows in how far one
patient's influence on the measure differs from resample to resample.
"""

from collections.abc import Callable

import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.measures.estimate import ratio


def mean_of_defined(values: Floats) -> Floats:
    """The mean over the first axis, passing over NaN."""
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0, dtype=np.float64))


def median_of_defined(values: Floats) -> Floats:
    """The median over the first axis, passing over NaN."""
    undefined = np.isnan(values).all(axis=0)
    return np.where(undefined, np.nan, np.nanmedian(np.where(undefined, 0, values), axis=0))


def resampled_error(
    replicates: Floats,
    scored: float,
    each_fit_scores: float,
    average: Callable[[Floats], Floats] = mean_of_defined,
) -> Floats:
    """The standard error of the average over repeats, for the patients and the refitting.

    Parameters
    ----------
    replicates
        Repeats x ... x weightings, with the same patient weights in every repeat.
    scored, each_fit_scores
        The share of the cohort that one repeat scores, and that one fitted model scores.
    """
    repeats = len(replicates)
    patients = np.var(average(replicates)[..., 1:], axis=-1, ddof=1)
    if repeats == 1:
        return np.asarray(np.sqrt(2 * patients))
    one_repeat = scored * average(np.var(replicates[..., 1:], axis=-1, ddof=1))
    unstable = np.maximum(one_repeat - patients, 0) * repeats / (repeats - 1)
    refitting = np.minimum(unstable / each_fit_scores, one_repeat)
    return np.asarray(np.sqrt(patients + refitting))
