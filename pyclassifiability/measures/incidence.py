"""The observed risk of the event over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.measures.sample import checked_sample


@dataclass(frozen=True)
class IncidenceCurve:
    """At each distinct time, the risk up to and including it and the patients who reached it."""

    time: Floats
    risk: Floats
    at_risk: Ints


def cumulative_incidence(event: ArrayLike, *, time: ArrayLike) -> IncidenceCurve:
    """The Aalen-Johansen curve of ``cmprsk::cuminc``; with no competing event, 1 - Kaplan-Meier.

    ``event`` is 0 for censored, 1 for the event and 2 for a competing event.
    """
    table = checked_sample(event, time, None, needs_horizon=False, draws=0).table
    return IncidenceCurve(table.times, table.incidence[:, 0], table.at_risk[:, 0].astype(np.int64))
