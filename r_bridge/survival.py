"""Tests from ``survival`` and ``cmprsk``. Status is 0 censored, 1 the event, 2 competing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import call


@dataclass(frozen=True)
class ChiSquared:
    """One or more chi-squared tests."""

    statistic: NDArray[np.float64]
    df: NDArray[np.float64]
    p: NDArray[np.float64]


def proportional_hazards(
    x: ArrayLike, terms: ArrayLike, status: ArrayLike, time: ArrayLike
) -> ChiSquared:
    """``cox.zph``, or Wald tests of time-varying ``crr`` effects: each term, then all together.

    ``terms`` numbers the term of each column of ``x``, none of which may be aliased.
    """
    reply = call("proportional_hazards", x=x, terms=terms, status=status, time=time)
    return ChiSquared(**reply.value)


def stratified_test(
    high: ArrayLike, groups: ArrayLike, status: ArrayLike, time: ArrayLike | None
) -> ChiSquared:
    """High against low within groups: Mantel-Haenszel without times, else log-rank or Gray's."""
    reply = call("stratified_test", high=high, groups=groups, status=status, time=time)
    return ChiSquared(**reply.value)
