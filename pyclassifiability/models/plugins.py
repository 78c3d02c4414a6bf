"""Any scikit-learn classifier in place of DLDA or of the logistic model."""

from typing import Any

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.errors import InputError
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.dlda import DldaTraining
from pyclassifiability.models.patients import Patients, Prediction, expit
from pyclassifiability.models.ranking import GeneRanking


class Classifier:
    """A fitted copy of a scikit-learn classifier, seeded wherever the user left it unseeded."""

    def __init__(self, template: Any, features: Floats, poor: Bools, seed: int) -> None:
        from sklearn.base import clone

        self._model = clone(template)
        unseeded = {
            name: seed
            for name, value in self._model.get_params().items()
            if name.endswith("random_state") and value is None
        }
        try:
            self._model.set_params(**unseeded).fit(features, poor.astype(int))
            # Nearest neighbours find that they have too few patients only when they predict.
            self._model.predict(features[:1])
        except ValueError as error:
            raise InputError(
                f"{template!r} cannot be fitted to a group of {len(poor)} patients: {error}"
            ) from error

    def predict(self, features: Floats) -> Prediction:
        poor = self._model.predict(features) == 1
        if hasattr(self._model, "predict_proba"):
            return Prediction(poor, self._model.predict_proba(features)[:, 1])
        if hasattr(self._model, "decision_function"):
            return Prediction(poor, expit(self._model.decision_function(features)))
        return Prediction(poor, poor.astype(float))


class GenePlugin(msgspec.Struct, frozen=True, tag="gene-plugin"):
    """A classifier on the top genes."""

    genes: Ints
    classifier: Classifier

    def score(self, expression: Floats) -> Floats:
        """Its confidence, signed by its class."""
        prediction = self.classifier.predict(expression[:, self.genes])
        confidence = np.maximum(np.abs(prediction.probability - 0.5), 1e-9)
        return np.where(prediction.poor, confidence, -confidence)


class PluginTraining:
    """The counterpart of ``DldaTraining``, whose leave-one-out has to refit."""

    def __init__(
        self, ranking: GeneRanking, rows: Ints, poor: Bools, template: Any, seed: int
    ) -> None:
        self._ranking, self._rows, self._poor = ranking, rows, poor
        self._template, self._seed = template, seed

    def fit(self) -> GenePlugin:
        return self._fit(self._rows, self._poor)

    def leave_one_out(self) -> Floats:
        scores = np.empty(len(self._rows))
        for position, row in enumerate(self._rows):
            others = self._rows != row
            model = self._fit(self._rows[others], self._poor[others])
            scores[position] = model.score(self._ranking.expression[[row]])[0]
        return scores

    def _fit(self, rows: Ints, poor: Bools) -> GenePlugin:
        genes = DldaTraining(self._ranking, rows, poor).fit().genes
        features = self._ranking.values(rows, genes)
        return GenePlugin(genes, Classifier(self._template, features, poor, self._seed))


class ClinicalPlugin(msgspec.Struct, frozen=True, tag="clinical-plugin"):
    """A classifier on the treatment contrasts of all clinical variables."""

    coding: Coding
    classifier: Classifier
    problems: tuple[str, ...] = ()
    cut: float = 0.5

    @classmethod
    def fit(
        cls, coding: Coding, clinical: Floats, poor: Bools, template: Any, seed: int
    ) -> "ClinicalPlugin":
        return cls(coding, Classifier(template, coding.contrasts(clinical), poor, seed))

    def predict(self, patients: Patients) -> Prediction:
        prediction = self.classifier.predict(self.coding.contrasts(patients.clinical))
        unseen = self.coding.meets_unseen_level(patients.clinical)
        poor = prediction.poor if self.cut == 0.5 else prediction.probability > self.cut
        return Prediction(poor, prediction.probability, unseen)
