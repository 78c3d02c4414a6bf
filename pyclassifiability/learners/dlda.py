"""Diagonal linear discriminant analysis on the top genes, and its exact leave-one-out.

It has pooled variances and equal priors, and so gives the classes of ``sfsmisc::dDA``. Its score
is the log posterior odds of poor prognosis.
"""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints, slices
from pyclassifiability.learners.design import WeightedGenes, settle_ties
from pyclassifiability.learners.training import Study
from r_bridge import inference

# Genes that differ only by floating-point noise must tie.
_DECIMALS = 10
_NEAR = 1e-8
# Below this share of its sum of squares, a downdated gene has lost too many digits.
_CANCELLATION = 1e-4
# Genes move both ways without a patient, so the weakest top gene falls far less than it could,
# and the less the more genes are kept.
_SHARE_OF_REACH = 0.17
# Cells in one block of leave-one-out fits: small enough to stay in the processor's cache.
_BLOCK = 2**15


@dataclass(frozen=True)
class GeneRanking:
    """Keeps a study's ``count`` genes of largest fold change, or of largest moderated t."""

    study: Study
    count: int
    moderated: bool = False

    def bounds(self, rows: Ints, poor: Bools) -> tuple[Floats, float]:
        """Return how strong each gene can be without any one of these patients, and a floor.

        One patient moves a class mean by a bounded amount. The floor is a guess at the strength
        that every such fit's top genes reach, and most genes cannot.
        """
        genes, expression = self.study.gene_count, self.study.patients.expression
        if self.moderated or genes <= self.count:
            return np.zeros(genes), -np.inf
        low, high = self.study.gene_range
        means, reach = np.zeros((2, genes)), np.zeros(genes)
        for mean, members in zip(means, (rows[~poor], rows[poor]), strict=True):
            for row in members.tolist():
                mean += expression[row]
            mean /= len(members)
            copies = int(np.bincount(members).max())
            pull = copies / max(len(members) - copies, 1)
            np.maximum(reach, pull * np.maximum(high - mean, mean - low), out=reach)
        strength = np.abs(means[1] - means[0])
        top = np.argpartition(strength, -self.count)[-self.count :]
        margin = (_SHARE_OF_REACH + 2 * self.count**-0.5) * reach[top].mean()
        return strength + reach, float(strength[top[0]] - margin)

    def select(self, difference: Floats, squares: Floats, class_sizes: Ints) -> tuple[Bools, float]:
        """Mark each fit's top genes, and give the least strength among them. Each row is one fit.

        ``difference`` is of the class means, and ``squares`` the sum of squares about them.
        A tie goes to the earlier gene.
        """
        if self.study.gene_count <= self.count:
            return np.ones(difference.shape, dtype=bool), 0.0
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
        return selected, float(weakest.min())


def _moderated_t(difference: Floats, squares: Floats, class_sizes: Ints) -> Floats:
    # Many constant genes would collapse limma's prior variance.
    constant = (squares == 0) & (difference == 0)
    df = class_sizes.sum(axis=1) - 2
    squeezed = inference.squeeze_variances(np.where(constant, np.nan, squares / df[:, None]), df)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = difference / np.sqrt(squeezed * (1 / class_sizes).sum(axis=1, keepdims=True))
    return np.where(constant, 0.0, t)


class DldaTraining:
    """Class means and residuals of one training set, from which both kinds of fit follow.

    ``rows`` may repeat a patient, as a bootstrap sample does; ``poor`` gives each entry's class.
    Each class needs two different patients.
    """

    def __init__(self, ranking: GeneRanking, rows: Ints, poor: Bools) -> None:
        self._ranking, self._order = ranking, np.argsort(poor, kind="stable")
        self._rows, self._poor = rows[self._order], poor[self._order]
        self._sizes = np.bincount(poor, minlength=2)
        self._bounds, floor = ranking.bounds(rows, poor)
        self._keep_genes_above(floor)

    def _keep_genes_above(self, floor: float) -> None:
        self._floor, self._genes = floor, np.flatnonzero(self._bounds >= floor - 2 * _NEAR)
        self._residuals = self._ranking.study.patients.take(self._rows).genes(self._genes)
        self._means, self._squares = _centre_on_class_means(self._residuals, self._sizes[0])

    def fit(self) -> WeightedGenes:
        """The model of all these patients."""
        difference, squares = self._means[[1]] - self._means[[0]], self._squares[None]
        selected, _ = self._ranking.select(difference, squares, self._sizes[None])
        weights = (len(self._rows) - 2) * _weights(difference, squares, selected)
        kept = selected[0]
        return WeightedGenes(self._genes[kept], weights[0, kept], self._means.mean(axis=0)[kept])

    def leave_one_out(self) -> Floats:
        """Each patient's score from a fit, gene selection included, without any copy of them."""
        copies = np.bincount(self._rows)[self._rows]
        scores, weakest = np.empty(len(self._rows)), np.inf
        for block in slices(len(scores), len(self._genes), _BLOCK):
            scores[self._order[block]], least = self._scores_without(block, copies[block])
            weakest = min(weakest, least)
        if weakest < self._floor - _NEAR / 2:
            # The guess was too high. Further genes can only raise what was found in its place.
            self._keep_genes_above(weakest)
            return self.leave_one_out()
        return settle_ties(scores)

    def _scores_without(self, block: slice, copies: Ints) -> tuple[Floats, float]:
        poor, residuals = self._poor[block], self._residuals[block]
        sizes = self._sizes - copies[:, None] * (poor[:, None] == [False, True])
        sign = np.where(poor, 1.0, -1.0)
        # Without a patient, their class mean moves away from them by this share of their residual.
        pull = copies / np.where(poor, sizes[:, 1], sizes[:, 0])

        difference = residuals * (-sign * pull)[:, None]
        difference += self._means[1] - self._means[0]
        squares = np.square(residuals)
        squares *= (-copies * (1 + pull))[:, None]
        squares += self._squares
        cancelled = squares < _CANCELLATION * self._squares
        for fit in np.flatnonzero(cancelled.any(axis=1)):
            genes = cancelled[fit]
            difference[fit, genes], squares[fit, genes] = self._refit(self._rows[block][fit], genes)

        selected, weakest = self._ranking.select(difference, squares, sizes)
        weights = _weights(difference, squares, selected)
        # The patient's distance from the midpoint is (1 + pull) * residual + sign * difference / 2.
        along_residual = (1 + pull) * np.vecdot(weights, residuals)
        along_difference = sign / 2 * np.vecdot(weights, difference)
        return (sizes.sum(axis=1) - 2) * (along_residual + along_difference), weakest

    def _refit(self, left_out: int, genes: Bools) -> tuple[Floats, Floats]:
        others = self._rows != left_out
        values = self._ranking.study.patients.take(self._rows[others]).genes(self._genes[genes])
        means, squares = _centre_on_class_means(values, (~self._poor[others]).sum())
        return means[1] - means[0], squares


def _centre_on_class_means(values: Floats, good: int) -> tuple[Floats, Floats]:
    """Turn ``values``, whose first ``good`` rows are that class, into residuals in place.

    Returns the class means and the sums of squares.
    """
    means = np.empty((2, values.shape[1]))
    for mean, members in zip(means, (values[:good], values[good:]), strict=True):
        # Measured from one member, a gene that is constant in the class comes out exactly 0.
        mean[:] = members[0]
        members -= mean
        shift = members.mean(axis=0)
        members -= shift
        mean += shift
    return means, np.einsum("ij,ij->j", values, values)


def _weights(difference: Floats, squares: Floats, selected: Bools) -> Floats:
    """The selected genes' weights, but for the degrees of freedom."""
    if squares.min() == 0:
        # dDA's rule: a zero variance becomes 1e-7 of the smallest other one in the model.
        flat = squares == 0
        smallest = squares.min(axis=1, keepdims=True, where=selected & ~flat, initial=np.inf)
        squares = np.where(flat, 1e-7 * smallest, squares)
    weights = difference / squares
    weights *= selected
    return weights
