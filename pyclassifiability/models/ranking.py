"""Which genes a training set selects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from r_bridge import limma

# Genes that differ only by floating-point noise must tie.
_DECIMALS = 10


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
        patients, genes = self.expression.shape
        if self.moderated or genes <= self.count:
            return np.arange(genes)
        copies = np.array([np.bincount(rows[poor == k], minlength=patients) for k in (0, 1)])
        sizes, most = copies.sum(axis=1, keepdims=True), copies.max(axis=1, keepdims=True)
        means = (copies / sizes) @ self.expression
        low, high = self._range
        reach = (np.maximum(high - means, means - low) * (most / (sizes - most))).max(axis=0)
        difference = np.abs(means[1] - means[0])
        floor = np.partition(difference - reach, -self.count)[-self.count]
        return np.flatnonzero(difference + reach >= floor - 10.0 ** (2 - _DECIMALS))

    def select(self, difference: Floats, variance: Floats, class_sizes: Ints) -> Bools:
        """Mark each fit's top genes; a tie goes to the earlier gene. Each row is one fit."""
        if difference.shape[1] <= self.count:
            return np.ones(difference.shape, dtype=bool)
        if self.moderated:
            difference = _moderated_t(difference, variance, class_sizes)
        strength = np.abs(difference)
        strength.round(_DECIMALS, out=strength)
        weakest = np.partition(strength, -self.count, axis=1)[:, [-self.count]]
        selected: Bools = strength >= weakest
        surplus = np.count_nonzero(selected, axis=1) - self.count
        for fit in np.flatnonzero(surplus):
            tied = np.flatnonzero(strength[fit] == weakest[fit])
            selected[fit, tied[-surplus[fit] :]] = False
        return selected


def _moderated_t(difference: Floats, variance: Floats, class_sizes: Ints) -> Floats:
    # Many constant genes would collapse limma's prior variance.
    constant = (variance == 0) & (difference == 0)
    df = class_sizes.sum(axis=1) - 2
    squeezed = limma.squeeze_variances(np.where(constant, np.nan, variance), df)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = difference / np.sqrt(squeezed * (1 / class_sizes).sum(axis=1, keepdims=True))
    return np.where(constant, 0.0, t)
