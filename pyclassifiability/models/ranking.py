"""Which genes a training set selects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from r_bridge import limma

# Genes that differ only by floating-point noise must tie.
_DECIMALS = 10
_NEAR = 1e-8


@dataclass(frozen=True)
class GeneRanking:
    """Keeps the top genes of a cohort's expression matrix, patients by genes."""

    expression: Floats
    count: int = 1000
    moderated: bool = False

    @cached_property
    def _range(self) -> tuple[Floats, Floats]:
        return self.expression.min(axis=0), self.expression.max(axis=0)

    def candidates(self, rows: Ints, poor: Bools) -> Ints:
        """The genes that these patients can select, with or without any one of them.

        One patient moves a class mean by a bounded amount, which rules most genes out.
        """
        genes = self.expression.shape[1]
        if self.moderated or genes <= self.count:
            return np.arange(genes)
        low, high = self._range
        means, reach = np.zeros((2, genes)), np.zeros(genes)
        for mean, members in zip(means, (rows[~poor], rows[poor]), strict=True):
            for row in members.tolist():
                mean += self.expression[row]
            mean /= len(members)
            copies = int(np.bincount(members).max())
            pull = copies / max(len(members) - copies, 1)
            np.maximum(reach, pull * np.maximum(high - mean, mean - low), out=reach)
        difference = np.abs(means[1] - means[0])
        floor = np.partition(difference - reach, -self.count)[-self.count]
        return np.flatnonzero(difference + reach >= floor - _NEAR)

    def values(self, rows: Ints, genes: Ints) -> Floats:
        """A copy of some patients' values for some genes."""
        values = np.empty((len(rows), len(genes)))
        # Three times as fast as indexing by both at once, with no larger matrix on the way.
        for row, destination in zip(rows.tolist(), values, strict=True):
            self.expression[row].take(genes, out=destination, mode="clip")
        return values

    def select(self, difference: Floats, squares: Floats, class_sizes: Ints) -> Bools:
        """Mark each fit's top genes; a tie goes to the earlier gene. Each row is one fit.

        ``difference`` is of the class means, and ``squares`` the sum of squares about them.
        """
        if difference.shape[1] <= self.count:
            return np.ones(difference.shape, dtype=bool)
        if self.moderated:
            difference = _moderated_t(difference, squares, class_sizes)
        strength = np.abs(difference)
        weakest = np.partition(strength, -self.count, axis=1)[:, -self.count, None]
        selected: Bools = strength >= weakest - _NEAR
        for fit, marks in enumerate(selected):
            if np.count_nonzero(marks) > self.count:
                genes = np.flatnonzero(marks)
                order = np.argsort(-strength[fit, genes].round(_DECIMALS), kind="stable")
                marks[genes[order[self.count :]]] = False
        return selected


def _moderated_t(difference: Floats, squares: Floats, class_sizes: Ints) -> Floats:
    # Many constant genes would collapse limma's prior variance.
    constant = (squares == 0) & (difference == 0)
    df = class_sizes.sum(axis=1) - 2
    squeezed = limma.squeeze_variances(np.where(constant, np.nan, squares / df[:, None]), df)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = difference / np.sqrt(squeezed * (1 / class_sizes).sum(axis=1, keepdims=True))
    return np.where(constant, 0.0, t)
