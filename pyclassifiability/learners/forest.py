"""R's random forest on the clinical variables and the pre-validated gene classifier."""

import msgspec
import numpy as np

from pyclassifiability.arrays import release_freed_memory
from pyclassifiability.learners.clinical import (
    Cut,
    Vector,
    cut_in_words,
    cut_of,
    vector_in_words,
    with_vector,
)
from pyclassifiability.learners.design import Design, Patients, Term
from pyclassifiability.learners.expression import TopGenes
from pyclassifiability.learners.model import Prediction, Problem, logit
from pyclassifiability.learners.training import Learner, Study, TrainingSet
from r_bridge import fits
from r_bridge.session import collect_garbage

_LARGE_FOREST_BYTES = 10_000_000


class Trees(msgspec.Struct, frozen=True):
    """A forest as R serialised it. With no trees, everyone gets the prevalence."""

    terms: tuple[Term, ...]
    trees: bytes | None
    prevalence: float
    cut: float

    @property
    def problems(self) -> tuple[str, ...]:
        return (Problem.NO_VARIATION.value,) if self.trees is None else ()

    def predict(self, patients: Patients, horizon: float | None = None) -> Prediction:
        design, votes = Design.read(self.terms, patients), np.full(len(patients), self.prevalence)
        if self.trees is not None:
            votes = fits.forest_votes(self.trees, design.codes(), design.level_counts)
            _free_copies(self.trees)
        unseen = design.has_unseen_level()
        return Prediction(votes, logit(votes), votes > self.cut, unseen_level=unseen)


class Forest(Learner, frozen=True):
    """``randomForest`` on all variables and the pre-validated gene classifier."""

    name = "forest"
    label = "Random forest"
    phrase = "the random forest"
    colour = "#56b4e9"
    outcomes = ("two classes",)
    by_default = True

    genes: TopGenes = TopGenes()
    vector: Vector = "class"
    cut: Cut = "prevalence"

    def fit(self, training: TrainingSet) -> Trees:
        design = with_vector(training.clinical, training, self.genes, self.vector)
        poor, trees = training.outcome.poor, None
        if design.terms:
            trees = fits.grow_forest(design.codes(), design.level_counts, poor, training.seed)
            _free_copies(trees)
        return Trees(design.terms, trees, float(poor.mean()), cut_of(training, self.cut))

    def methods(self, study: Study) -> list[str]:
        return [
            self.genes.methods(study),
            cut_in_words(self.cut),
            vector_in_words(self.vector),
            "The random forest (randomForest, with its defaults) used that vector and all "
            "clinical variables.",
        ]


def _free_copies(trees: bytes) -> None:
    """R's copies of a large forest would otherwise add to the peak memory of the next model."""
    if len(trees) > _LARGE_FOREST_BYTES:
        collect_garbage()
        release_freed_memory()
