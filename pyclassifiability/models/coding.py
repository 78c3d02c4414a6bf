"""Clinical variables as one fit sees them."""

from collections.abc import Sequence

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """A variable that varies in the training set.

    For a factor, ``levels`` holds the codes that the fit saw, and ``commonest`` the position
    among them of the level that stands in for any other.
    """

    index: int
    levels: tuple[int, ...] = ()
    commonest: int = 0

    def recode(self, clinical: Floats) -> Floats:
        values = clinical[:, self.index]
        if not self.levels:
            return values
        matches = values[:, None] == self.levels
        return np.where(matches.any(axis=1), matches.argmax(axis=1), float(self.commonest))


class Coding(msgspec.Struct, frozen=True):
    """The variables of one fit, without constant variables or unused levels."""

    columns: tuple[Column, ...]

    @classmethod
    def learn(cls, clinical: Floats, is_factor: Sequence[bool]) -> "Coding":
        columns = []
        for index in np.flatnonzero((clinical != clinical[0]).any(axis=0)).tolist():
            if is_factor[index]:
                counts = np.bincount(clinical[:, index].astype(int))
                seen = np.flatnonzero(counts)
                columns.append(Column(index, tuple(seen.tolist()), int(counts[seen].argmax())))
            else:
                columns.append(Column(index))
        return cls(tuple(columns))

    @property
    def level_counts(self) -> list[int]:
        """How many levels each column has; 0 for a number."""
        return [len(column.levels) for column in self.columns]

    def keep(self, positions: Sequence[int]) -> "Coding":
        return Coding(tuple(self.columns[position] for position in positions))

    def codes(self, clinical: Floats) -> Floats:
        """One column for each variable, as the bridge takes them."""
        return _stack([column.recode(clinical) for column in self.columns], len(clinical))

    def contrasts(self, clinical: Floats) -> Floats:
        """Treatment contrasts, without the intercept."""
        blocks = [
            column.recode(clinical)[:, None] == np.arange(1, len(column.levels))
            if column.levels
            else column.recode(clinical)
            for column in self.columns
        ]
        return _stack(blocks, len(clinical))

    def meets_unseen_level(self, clinical: Floats) -> bool:
        return any(
            not set(clinical[:, column.index].tolist()) <= set(column.levels)
            for column in self.columns
            if column.levels
        )


def _stack(blocks: list[Floats], patients: int) -> Floats:
    return np.ascontiguousarray(np.column_stack([np.empty((patients, 0)), *blocks]))
