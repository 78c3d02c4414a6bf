"""The gene score of a published signature, which is made without the outcome."""

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.learners.design import WeightedGenes
from pyclassifiability.learners.training import Prevalidated, Study, TrainingSet


class FixedGenes(msgspec.Struct, frozen=True):
    """The sum of standardised genes with given weights, scaled to a standard deviation of 1.

    Every centre and scale is the training set's, so a patient's score depends on no other new one.
    """

    genes: tuple[int, ...]
    weights: tuple[float, ...]

    def fit(self, training: TrainingSet) -> WeightedGenes:
        genes = self.selected(training)
        values = training.patients.genes(genes)
        weights, centres = self.weights * precision(values), values.mean(axis=0)
        return WeightedGenes(genes, weights * precision(values @ weights), centres)

    def prevalidate(self, training: TrainingSet) -> Prevalidated:
        """No outcome went into the score, so the patients' own values will do."""
        score = self.fit(training)
        return Prevalidated(score, score.of(training.patients))

    def selected(self, training: TrainingSet) -> Ints:
        return np.array(self.genes, dtype=np.int64)

    def methods(self, study: Study) -> str:
        return (
            "A signature's score was the sum of its genes, each standardised in the training set "
            "and given its published weight or sign, or else 1. No outcome went into it."
        )


def precision(columns: Floats) -> Floats:
    """Return 1 over each column's standard deviation, or 0 for a constant one."""
    spread = columns.std(axis=0)
    return np.asarray(1 / np.where(spread > 1e-9, spread, np.inf))
