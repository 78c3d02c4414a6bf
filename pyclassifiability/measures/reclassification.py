"""How a new model moves patients' risks from an old model's (Pencina's measures)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.measures.classification import check_thresholds
from pyclassifiability.measures.estimate import Estimate, normal_interval, ratio, value_and_error
from pyclassifiability.measures.sample import Sample, checked_sample

# Two fits of one model differ by rounding, which is no move.
_SMALLEST_MOVE = 1e-12


def nri(
    event: ArrayLike,
    old: ArrayLike,
    new: ArrayLike,
    *,
    categories: Sequence[float] | None = None,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """Net reclassification improvement: net share of cases moved up, plus of controls moved down.

    Parameters
    ----------
    event, time, horizon
        As for :func:`auc`, with the same censoring weights.
    old, new
        The two models' predicted risks.
    categories
        The risks at which a higher category starts; categories are closed on the left. Without
        them any move counts, which is the category-free NRI.
    """
    sample = checked_sample(event, time, horizon)
    if categories is not None:
        check_thresholds(categories, "categories")
    replicates = nri_of(sample, sample.risks(old, "old"), sample.risks(new, "new"), categories)
    return normal_interval(*value_and_error(replicates))


def idi(
    event: ArrayLike,
    old: ArrayLike,
    new: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """Integrated discrimination improvement: the mean rise in risk in cases less that in controls.

    Arguments are as for :func:`nri`.
    """
    sample = checked_sample(event, time, horizon)
    replicates = idi_of(sample, sample.risks(old, "old"), sample.risks(new, "new"))
    return normal_interval(*value_and_error(replicates))


def nri_of(sample: Sample, old: Floats, new: Floats, categories: Sequence[float] | None) -> Floats:
    move = (
        new - old if categories is None else _category(new, categories) - _category(old, categories)
    )
    return _cases_less_controls(sample, np.sign(move) * (np.abs(move) > _SMALLEST_MOVE))


def idi_of(sample: Sample, old: Floats, new: Floats) -> Floats:
    return _cases_less_controls(sample, new - old)


def reclassification_of(
    sample: Sample, old: Floats, new: Floats, categories: Sequence[float]
) -> Floats:
    """Shares of the population: (cases, controls) x old category x new category."""
    shares = np.zeros((2, len(categories) + 1, len(categories) + 1))
    for table, weights in zip(shares, (sample.cases, sample.controls), strict=True):
        np.add.at(table, (_category(old, categories), _category(new, categories)), weights[:, 0])
    return shares


def _category(risk: Floats, categories: Sequence[float]) -> Ints:
    return np.searchsorted(categories, risk, side="right")


def _cases_less_controls(sample: Sample, values: Floats) -> Floats:
    cases, controls = (ratio(values @ w, w.sum(axis=0)) for w in (sample.cases, sample.controls))
    return cases - controls
