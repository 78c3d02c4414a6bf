"""``glm``, ``survival::coxph`` and ``cmprsk::crr`` on a design matrix without an intercept."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import Reply, call


@dataclass(frozen=True)
class RegressionFit:
    """The linear predictor is ``intercept + x @ coefficients``; an aliased coefficient is NaN.

    ``hazard`` is the cumulative hazard at each distinct event time for a predictor of 0.
    ``infinite`` says that the likelihood has no maximum.
    """

    coefficients: NDArray[np.float64]
    errors: NDArray[np.float64]
    intercept: float
    hazard: NDArray[np.float64]
    infinite: bool


def logistic(x: ArrayLike, status: ArrayLike) -> RegressionFit:
    """Logistic regression of a 0/1 outcome."""
    return _as_fit(call("logistic_risk", x=x, status=status))


def cox(x: ArrayLike, status: ArrayLike, time: ArrayLike) -> RegressionFit:
    """Cox regression with Efron's ties."""
    return _as_fit(call("cox_risk", x=x, status=status, time=time))


def fine_gray(x: ArrayLike, status: ArrayLike, time: ArrayLike, with_errors: bool) -> RegressionFit:
    """Fine-Gray regression of status 1; 2 competes. Standard errors cost more than the fit."""
    return _as_fit(call("fine_gray_risk", x=x, status=status, time=time, with_errors=with_errors))


def _as_fit(reply: Reply) -> RegressionFit:
    return RegressionFit(
        coefficients=reply["coefficients"],
        errors=np.where(np.isnan(reply["coefficients"]), np.nan, reply["errors"]),
        intercept=float(reply["intercept"][0]),
        hazard=reply.value.get("hazard", np.empty(0)),
        infinite=reply["infinite"][0] != 0,
    )
