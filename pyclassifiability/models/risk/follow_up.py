"""One form for the three kinds of outcome."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import EVENT, TimeToEvent, TwoClasses

OutcomeKind = Literal["two classes", "time to event", "competing risks"]


@dataclass(frozen=True)
class FollowUp:
    """Two classes have no ``time``, and status 1 is poor. Subsets keep the cohort's ``kind``."""

    kind: OutcomeKind
    status: Ints
    time: Floats | None

    @classmethod
    def of(cls, outcome: TwoClasses | TimeToEvent) -> "FollowUp":
        if isinstance(outcome, TwoClasses):
            return cls("two classes", outcome.poor.astype(np.int64), None)
        kind: OutcomeKind = "competing risks" if outcome.competing else "time to event"
        return cls(kind, outcome.status, outcome.time)

    def __len__(self) -> int:
        return len(self.status)

    def take(self, rows: Ints) -> "FollowUp":
        return FollowUp(
            self.kind, self.status[rows], None if self.time is None else self.time[rows]
        )

    def can_be_fitted(self, horizon: float | None) -> bool:
        """Whether there are two of each class; or two events, and one by the horizon."""
        event = self.status == EVENT
        if self.time is None or horizon is None:
            return bool(min(event.sum(), (~event).sum()) >= 2)
        return bool(event.sum() >= 2 and self.time[event].min() <= horizon)

    def can_be_scored(self, horizon: float | None) -> bool:
        """Whether there are both classes; or an event by the horizon, and follow-up beyond it."""
        event = self.status == EVENT
        if self.time is None or horizon is None:
            return bool(event.any() and not event.all())
        return bool(np.any(event & (self.time <= horizon)) and np.any(self.time > horizon))
