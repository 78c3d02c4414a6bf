"""Any scikit-learn classifier in place of DLDA or of the logistic model."""

from typing import Any

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.errors import InputError
from pyclassifiability.learners.design import Design, Patients, Term
from pyclassifiability.learners.model import Prediction, expit, logit


def check_classifier(option: str, classifier: Any) -> None:
    if classifier is not None and not hasattr(classifier, "fit"):
        raise InputError(f"{option} must be a scikit-learn classifier, not {classifier!r}.")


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

    def predict(self, features: Floats, cut: float = 0.5) -> tuple[Bools, Floats]:
        """Return the classes and probabilities. Only a true probability is cut elsewhere."""
        poor = self._model.predict(features) == 1
        if hasattr(self._model, "predict_proba"):
            probability = self._model.predict_proba(features)[:, 1]
            return poor if cut == 0.5 else probability > cut, probability
        if hasattr(self._model, "decision_function"):
            return poor, expit(self._model.decision_function(features))
        return poor, poor.astype(float)


class GenePlugin(msgspec.Struct, frozen=True):
    """The gene score that is a classifier's confidence, signed by its class."""

    genes: Ints
    classifier: Classifier

    def of(self, patients: Patients) -> Floats:
        poor, probability = self.classifier.predict(patients.genes(self.genes))
        confidence = np.maximum(np.abs(probability - 0.5), 1e-9)
        return np.where(poor, confidence, -confidence)


class ClinicalPlugin(msgspec.Struct, frozen=True):
    """The model that is a classifier on a design matrix."""

    terms: tuple[Term, ...]
    classifier: Classifier
    cut: float = 0.5
    problems: tuple[str, ...] = ()

    def predict(self, patients: Patients, horizon: float | None = None) -> Prediction:
        design = Design.read(self.terms, patients)
        poor, risk = self.classifier.predict(design.matrix(), self.cut)
        return Prediction(risk, logit(risk), poor, unseen_level=design.has_unseen_level())
