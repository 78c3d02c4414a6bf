"""The fitted average: weighted logistic models, each for everyone or for one side of a split."""

from collections.abc import Sequence

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.dlda import Dlda
from pyclassifiability.models.patients import Patients, Prediction, expit
from pyclassifiability.models.plugins import GenePlugin


class Split(msgspec.Struct, frozen=True):
    """Patients whose value in a coding's column is above ``cut``, or for a factor equal to it."""

    position: int
    cut: float


def groups(splits: Sequence[Split], coding: Coding, clinical: Floats) -> Bools:
    """Groups by patients: everyone, then both sides of each split in turn."""
    codes = coding.codes(clinical)
    members = [np.ones(len(clinical), dtype=bool)]
    for split in splits:
        values = codes[:, split.position]
        inside = (
            values == split.cut if coding.columns[split.position].levels else values > split.cut
        )
        members += [inside, ~inside]
    return np.array(members)


class Averaged(msgspec.Struct, frozen=True, tag="averaged"):
    """Poor where the weighted mean probability of the models for a patient's groups exceeds 0.5.

    The features are 1, the clinical contrasts and each scorer's gene score, less ``centre`` and
    over ``scale``. ``group``, ``coefficients`` and ``weights`` have one entry for each model.
    ``router_weights`` is each clinical variable's weight as the router; the rest is on no split.
    """

    coding: Coding
    scorers: tuple[Dlda | GenePlugin, ...]
    centre: Floats
    scale: Floats
    splits: tuple[Split, ...]
    group: Ints
    coefficients: Floats
    weights: Floats
    router_weights: Floats
    problems: tuple[str, ...] = ()

    def predict(self, patients: Patients) -> Prediction:
        scores = [scorer.score(patients.expression) for scorer in self.scorers]
        columns = [np.ones(len(patients)), self.coding.contrasts(patients.clinical), *scores]
        features = (np.column_stack(columns) - self.centre) / self.scale
        # Unlike a matrix product, this gives a patient the same digits alone as in a batch.
        log_odds = np.zeros((len(patients), len(self.weights)))
        for values, coefficients in zip(features.T, self.coefficients.T, strict=True):
            log_odds += values[:, None] * coefficients
        members = groups(self.splits, self.coding, patients.clinical)
        weights = np.ascontiguousarray(members[self.group].T) * self.weights
        probability = (weights * expit(log_odds)).sum(axis=1) / weights.sum(axis=1)
        unseen = self.coding.meets_unseen_level(patients.clinical)
        return Prediction(probability > 0.5, probability, unseen)
