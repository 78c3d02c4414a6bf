"""``glm`` and ``MASS::stepAIC`` for a 0/1 outcome.

In ``x``, a column whose entry in ``levels`` is above 0 holds factor codes counted from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import Reply, call


@dataclass(frozen=True)
class LogisticFit:
    """The columns in the model and their treatment-contrast coefficients, intercept first.

    An aliased coefficient is 0, as in R's ``predict``.
    """

    columns: tuple[int, ...]
    coefficients: NDArray[np.float64]
    separated: bool
    warnings: tuple[str, ...]


def glm(x: ArrayLike, levels: Sequence[int], y: ArrayLike) -> LogisticFit:
    """Logistic regression on every column."""
    return _as_fit(call("logistic", x=x, levels=levels, y=y))


def step_aic(
    x: ArrayLike, levels: Sequence[int], y: ArrayLike, direction: str, penalty: float
) -> LogisticFit:
    """Stepwise logistic regression; only ``"forward"`` starts from the empty model."""
    return _as_fit(call("logistic", x=x, levels=levels, y=y, direction=direction, penalty=penalty))


def best_single_glm(
    x: ArrayLike, levels: Sequence[int], y: ArrayLike, tolerance: float
) -> tuple[LogisticFit, float]:
    """The one-column model with the smallest AIC, and how far below the empty model's that is."""
    reply = call("best_single_logistic", x=x, levels=levels, y=y, tolerance=tolerance)
    return _as_fit(reply), float(reply["aic_gain"][0])


def _as_fit(reply: Reply) -> LogisticFit:
    coefficients = reply["coefficients"]
    return LogisticFit(
        columns=tuple(int(column) for column in reply["columns"]),
        coefficients=np.where(np.isnan(coefficients), 0.0, coefficients),
        separated=bool(reply["separated"][0]),
        warnings=reply.warnings,
    )
