"""Fitted risk models, which predict with NumPy alone."""

from typing import Literal, get_args

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import OutcomeKind
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.errors import InputError
from pyclassifiability.models.dlda import Dlda
from pyclassifiability.models.patients import Patients, expit
from pyclassifiability.models.risk.terms import Form, Term, check_logarithms, design

ModelName = Literal["baseline", "clinical", "marker", "combined"]
RISK_MODELS: tuple[ModelName, ...] = get_args(ModelName)
GENE_SCORE = "gene score"
# Far beyond any predictor that leaves a risk short of 0 or 1, and far short of overflow.
LARGEST_PREDICTOR = 200


class CoxScore(msgspec.Struct, frozen=True, tag="cox-score"):
    """A weighted sum of centred genes, with a standard deviation of 1 in its training set."""

    genes: Ints
    weights: Floats
    means: Floats

    def score(self, expression: Floats) -> Floats:
        return np.asarray(
            ((expression.take(self.genes, axis=1) - self.means) * self.weights).sum(1)
        )


class Regression(msgspec.Struct, frozen=True):
    """A logistic model, or one with a cumulative ``hazard`` that steps at ``times``."""

    terms: tuple[Term, ...]
    coefficients: Floats
    intercept: float
    times: Floats
    hazard: Floats

    def predictor(self, inputs: Floats) -> Floats:
        """The log odds, or the log of the hazard ratio to an average patient."""
        total = self.intercept + (design(self.terms, inputs) * self.coefficients).sum(axis=1)
        return np.asarray(np.clip(total, -LARGEST_PREDICTOR, LARGEST_PREDICTOR))

    def hazard_at(self, time: float | Floats) -> Floats:
        return np.asarray(np.r_[0, self.hazard][np.searchsorted(self.times, time, side="right")])

    def linked_risk(self, predictor: Floats, horizon: float | None) -> Floats:
        """The logit of the risk, or at a horizon its complementary log-log."""
        return predictor if horizon is None else predictor + np.log(self.hazard_at(horizon))

    def risk(self, predictor: Floats, horizon: float | None) -> Floats:
        if horizon is None:
            return expit(predictor)
        return np.asarray(-np.expm1(-np.exp(predictor) * self.hazard_at(horizon)))


class RiskModel(msgspec.Struct, frozen=True, tag="risk"):
    """The four models of one training set. It holds no patient's row.

    Attributes
    ----------
    variables, marker, gene_score
        The clinical variables; and the marker's column, or else how genes make it.
    forms
        How each variable enters, and last how the marker does.
    horizon, follow_up
        When risk was judged, and the longest follow-up. Both are None for two classes.
    high_above
        The median of the marker, which splits patients within an existing risk grouping.
    cutoff, categories
        The risk that calls a patient positive, and the limits of the risk categories.
    """

    outcome: OutcomeKind
    variables: tuple[Variable, ...]
    marker: str | None
    gene_score: Dlda | CoxScore | None
    forms: tuple[Form, ...]
    regressions: dict[ModelName, Regression]
    horizon: float | None
    follow_up: float | None
    high_above: float
    cutoff: float
    categories: tuple[float, ...]

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """The columns that a clinical table must have, in the order that ``risk`` takes them."""
        return (
            self.variables
            if self.marker is None
            else (*self.variables, Variable(self.marker, None))
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The variables' names, and last the marker's."""
        return (*(variable.name for variable in self.variables), self.marker or GENE_SCORE)

    def with_marker(self, patients: Patients) -> Floats:
        """Clinical codes and, in the last column, the marker."""
        if self.gene_score is not None:
            patients = patients.with_variable(self.gene_score.score(patients.expression))
        check_logarithms(patients.clinical, self.forms, self.names)
        return patients.clinical

    def risk(
        self, patients: Patients, horizon: float | None = None, model: ModelName = "combined"
    ) -> Floats:
        """The probability of poor prognosis, or of the event by a horizon (by default its own)."""
        regression = self.regressions[model]
        predictor = regression.predictor(self.with_marker(patients))
        return regression.risk(predictor, self.checked_horizon(horizon))

    def checked_horizon(self, horizon: float | None) -> float | None:
        if horizon is None:
            return self.horizon
        if self.follow_up is None:
            raise InputError("This model predicts one of two classes, so it takes no horizon.")
        if not 0 <= horizon <= self.follow_up:
            raise InputError(
                f"The horizon {horizon:g} is outside the model's follow-up. "
                f"Give one from 0 to {self.follow_up:g}."
            )
        return horizon
