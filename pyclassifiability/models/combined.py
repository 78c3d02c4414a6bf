"""The paper's two ways of using genes and clinical variables together."""

from typing import Literal

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.models.expression import ExpressionModel
from pyclassifiability.models.forest import Forest
from pyclassifiability.models.logistic import Logistic
from pyclassifiability.models.patients import Patients, Prediction
from pyclassifiability.models.plugins import ClinicalPlugin
from pyclassifiability.models.router import Router


class Prevalidated(msgspec.Struct, frozen=True, tag="prevalidated"):
    """A model of the clinical variables with the gene classifier's answer as one more."""

    expression: ExpressionModel
    vector: Literal["class", "score"]
    model: Logistic | Forest | ClinicalPlugin

    @property
    def problems(self) -> tuple[str, ...]:
        return self.model.problems

    def predict(self, patients: Patients) -> Prediction:
        scores = self.expression.scorer.score(patients.expression)
        return self.model.predict(patients.with_variable(as_vector(scores, self.vector)))


class MultiStep(msgspec.Struct, frozen=True, tag="multistep"):
    """Genes for the easy patients and clinical variables for the hard ones.

    A hard patient's expression is never read.
    """

    router: Router
    expression: ExpressionModel
    clinical: Logistic | ClinicalPlugin
    problems: tuple[str, ...] = ()

    def predict(self, patients: Patients) -> Prediction:
        hard = self.router.hard(patients.clinical)
        poor, probability = np.empty(len(patients), dtype=bool), np.empty(len(patients))
        errors = self.router.errors
        unseen = errors is not None and errors.coding.meets_unseen_level(patients.clinical)
        for model, group in ((self.expression, ~hard), (self.clinical, hard)):
            if group.any():
                answer = model.predict(patients.take(group))
                poor[group], probability[group] = answer.poor, answer.probability
                unseen |= answer.unseen_level
        return Prediction(poor, probability, unseen)


def as_vector(scores: Floats, kind: str) -> Floats:
    """The gene classifier's scores, or its classes as 0 and 1."""
    return scores if kind == "score" else (scores > 0).astype(float)
