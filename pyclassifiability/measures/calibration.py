"""Whether predicted risks are the risks that are observed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats
from pyclassifiability.errors import InputError
from pyclassifiability.measures.estimate import (
    Estimate,
    normal_interval,
    ratio,
    ratio_interval,
    share_interval,
    value_and_error,
)
from pyclassifiability.measures.life_table import LifeTable
from pyclassifiability.measures.sample import Sample, checked_sample
from pyclassifiability.measures.slope import slope_of

# A model that expects less than this has separated, and a ratio to it means nothing.
_NO_RISK = 1e-12


@dataclass(frozen=True)
class CalibrationCurve:
    """For each group of patients, lowest risk first: mean predicted and observed risk."""

    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats


def calibration_slope(
    event: ArrayLike, risk: ArrayLike, *, time: ArrayLike | None = None
) -> Estimate:
    """The coefficient of the predictions when the outcome is regressed on them; 1 is ideal.

    Below 1, predictions are too extreme. Two classes: ``glm`` on the logit of ``risk``. With
    ``time``: ``coxph`` (Efron), or with competing events ``cmprsk::crr``, on the complementary
    log-log of the risk at any one horizon. NaN if the risks are constant or separate the outcomes.
    """
    sample = checked_sample(event, time, None, needs_horizon=False)
    risks = sample.risks(risk)
    if np.any((risks == 0) | (risks == 1)):
        raise InputError("A calibration slope needs risks above 0 and below 1.")
    predictor = np.log(-np.log1p(-risks)) if sample.timed else np.log(risks / (1 - risks))
    return normal_interval(*value_and_error(slope_of(sample, predictor)))


def observed_expected(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """Observed risk (Kaplan-Meier or Aalen-Johansen at a horizon) over mean predicted risk.

    Above 1, the model predicts too little risk. Other arguments are as for :func:`auc`.
    """
    sample = checked_sample(event, time, horizon)
    return ratio_interval(*value_and_error(observed_expected_of(sample, sample.risks(risk))))


def calibration_curve(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    groups: int = 5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> CalibrationCurve:
    """Observed against predicted risk in groups of equal size. Tied risks stay in one group.

    Other arguments are as for :func:`observed_expected`.
    """
    if groups < 1:
        raise InputError("groups must be at least 1.")
    sample = checked_sample(event, time, horizon)
    predicted, observed = calibration_of(sample, sample.risks(risk), groups)
    filled = ~np.isnan(predicted[:, 0])
    size = len(sample) / filled.sum()
    estimates = [share_interval(*value_and_error(group), size) for group in observed[filled]]
    return CalibrationCurve(
        predicted=predicted[filled, 0],
        observed=observed[filled, 0],
        lower=np.array([estimate.lower for estimate in estimates]),
        upper=np.array([estimate.upper for estimate in estimates]),
    )


def observed_expected_of(sample: Sample, risk: Floats) -> Floats:
    expected = risk @ sample.weights / sample.total
    return ratio(sample.cases.sum(axis=0), expected * (expected[0] > _NO_RISK))


def calibration_of(sample: Sample, risk: Floats, groups: int) -> Floats:
    """(Predicted, observed) x groups x weightings; NaN for a group that ties leave empty."""
    ordered = np.sort(risk)
    twice_rank = np.searchsorted(ordered, risk, "left") + np.searchsorted(ordered, risk, "right")
    membership = twice_rank * groups // (2 * len(risk))
    curve = np.full((2, groups, len(sample.total)), np.nan)
    for group in np.unique(membership):
        rows = membership == group
        weights = sample.weights[rows]
        table = LifeTable(sample.time[rows], sample.status[rows], weights)
        curve[0, group] = risk[rows] @ weights / weights.sum(axis=0)
        curve[1, group] = table.at(table.incidence, sample.horizon, start=0)
    return curve
