"""The two-class models as scikit-learn estimators on data frames."""

import inspect
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pyclassifiability.arrays import Floats
from pyclassifiability.models import settings as switches
from pyclassifiability.models.averaged.model import Averaged
from pyclassifiability.models.catalogue import MODELS
from pyclassifiability.models.combined import MultiStep
from pyclassifiability.models.frames import FrameLayout, as_frame, two_classes
from pyclassifiability.models.patients import Patients, Prediction
from pyclassifiability.models.training import Study

_parameters = dataclass(kw_only=True, eq=False, repr=False)


@_parameters
class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Parameters
    ----------
    variables
        The clinical columns of ``X``. Text and categorical columns are factors.
    genes
        The gene columns of ``X``; by default, all the others.
    poor
        The label of poor prognosis, unless ``y`` is 0/1 or true/false.
    scale
        ``"log"`` accepts expression values that do not look logged.
    seed
        With the training patients' ids (the index of ``X``), fixes what is random.
    others
        The switches of ``compare`` that affect this model.
    """

    _model: ClassVar[str]

    variables: Sequence[str] = ()
    genes: Sequence[Hashable] | None = None
    poor: Any = None
    scale: Literal["log"] | None = None
    seed: int = 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = "\n\n".join(
            inspect.cleandoc(kind.__doc__ or "") for kind in (cls, _Estimator)
        )

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        """Fit to patients in rows. Genes must be on a log scale, and nothing may be missing."""
        X = as_frame(X)
        names = {switch.name for switch in fields(switches.Settings)} & vars(self).keys()
        settings = switches.Settings(**{name: getattr(self, name) for name in names})
        self.classes_, self.poor_index_, poor = two_classes(y, self.poor, len(X))
        self.layout_ = FrameLayout.learn(X, self.variables, self.genes, self._model)
        patients = self.layout_.training_patients(X, check_scale=self.scale != "log")
        samples = [str(sample) for sample in X.index.tolist()]
        study = Study(samples, self.layout_.variables, patients, poor, settings, self.seed)
        self.model_ = MODELS[self._model](study.whole())
        self._describe(patients)
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        """Each patient's class. A level not seen in training is read as the most frequent one."""
        poor = self._predict(X).poor
        return self.classes_[np.where(poor, self.poor_index_, 1 - self.poor_index_)]

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        """Each class's probability, in the order of ``classes_``."""
        probability = self._predict(X).probability
        columns = [1 - probability, probability]
        return np.column_stack(columns if self.poor_index_ else columns[::-1])

    def _predict(self, X: pd.DataFrame) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(self.layout_.patients(as_frame(X)))

    def _describe(self, patients: Patients) -> None:
        """Set the fitted attributes that are particular to a model."""


@_parameters
class ExpressionClassifier(switches.GeneSwitches, _Estimator):
    """DLDA on the genes with the largest fold change. It passes over ``variables``."""

    _model = "expression"


@_parameters
class ClinicalClassifier(switches.ClinicalSwitches, _Estimator):
    """Logistic regression on the ``variables`` that ``MASS::stepAIC`` keeps."""

    _model = "clinical"


@_parameters
class PrevalidationClassifier(
    switches.PrevalidationSwitches, switches.ClinicalSwitches, switches.GeneSwitches, _Estimator
):
    """Logistic regression on the stepwise variables and the pre-validated gene classifier."""

    _model = "prevalidation"


@_parameters
class ForestClassifier(
    switches.VectorSwitches, switches.CutSwitch, switches.GeneSwitches, _Estimator
):
    """``randomForest`` on all ``variables`` and the pre-validated gene classifier."""

    _model = "forest"


@_parameters
class MultiStepClassifier(
    switches.RoutingSwitches, switches.ClinicalSwitches, switches.GeneSwitches, _Estimator
):
    """The genes for easy patients and the clinical model for hard ones (Patrick et al. 2017).

    Attributes
    ----------
    router_
        The variable that best predicts the gene classifier's errors; None if it made none.
    rule_
        Who is hard, in words.
    """

    _model = "multistep"

    def route(self, X: pd.DataFrame) -> Any:
        """``"easy"`` or ``"hard"`` for each patient, from the clinical columns alone."""
        check_is_fitted(self)
        assert isinstance(self.model_, MultiStep)
        return np.where(self.model_.router.hard(self.layout_.clinical(X)), "hard", "easy")

    def _describe(self, patients: Patients) -> None:
        assert isinstance(self.model_, MultiStep)
        router, variables = self.model_.router, self.layout_.variables
        self.router_ = None if router.variable is None else variables[router.variable].name
        self.rule_ = router.in_words(variables, patients.clinical)


@_parameters
class AveragedClassifier(switches.GeneSwitches, _Estimator):
    """This package's own model: no split and every candidate split, weighted by evidence.

    Attributes
    ----------
    router_weights_
        Each variable's weight as the router. What is left of 1 is the weight on no split.
    """

    _model = "averaged"

    def _describe(self, patients: Patients) -> None:
        assert isinstance(self.model_, Averaged)
        names = [variable.name for variable in self.layout_.variables]
        self.router_weights_ = pd.Series(self.model_.router_weights, names)
