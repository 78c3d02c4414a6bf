"""A whole learner, as docs/architecture.md says to write one."""

from typing import Annotated

import numpy as np

from pyclassifiability.learners.design import Design, WeightedGenes
from pyclassifiability.learners.regression import regress
from pyclassifiability.learners.training import Learner
from pyclassifiability.options import Count, about


class MeanOfGenes(Learner, frozen=True):
    """Regression on the mean of the first few genes."""

    name = "toy"
    label = "Mean of genes"
    reads_variables = False

    first_genes: Annotated[Count, about("how many genes to average", "N")] = 5

    def fit(self, training):
        count = self.first_genes
        score = WeightedGenes(np.arange(count), np.full(count, 1 / count), np.zeros(count))
        design = Design(len(training)).plus(score, "linear", score.of(training.patients))
        return regress(design, training.outcome)
