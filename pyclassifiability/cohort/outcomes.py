"""The two kinds of outcome."""

from dataclasses import dataclass
from typing import Self

from pyclassifiability.arrays import Bools, Floats, Ints

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, eq=False)
class TwoClasses:
    """Poor or good prognosis.

    Attributes
    ----------
    poor
        True for each patient with a poor prognosis, which is class 1.
    """

    poor: Bools

    def __len__(self) -> int:
        return len(self.poor)

    def take(self, rows: Ints | Bools) -> Self:
        """The outcome of some patients, chosen by position or by mask."""
        return type(self)(self.poor[rows])


@dataclass(frozen=True, eq=False)
class TimeToEvent:
    """Follow-up that ends in the event, a competing event or censoring.

    Attributes
    ----------
    time
        Length of follow-up, in the clinical table's unit.
    status
        0 censored, 1 the event, 2 a competing event.
    """

    time: Floats
    status: Ints

    def __len__(self) -> int:
        return len(self.time)

    @property
    def competing(self) -> bool:
        """Whether any of these patients had a competing event."""
        return bool((self.status == COMPETING).any())

    def take(self, rows: Ints | Bools) -> Self:
        """The outcome of some patients, chosen by position or by mask."""
        return type(self)(self.time[rows], self.status[rows])


Outcome = TwoClasses | TimeToEvent
