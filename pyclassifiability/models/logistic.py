"""Logistic models of clinical variables, fitted by R and applied without it."""

import math

import msgspec

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.patients import Patients, Prediction, expit
from pyclassifiability.models.problems import Problem
from pyclassifiability.models.settings import ClinicalSwitches
from r_bridge import logistic as r

# A model with no variable gives the prevalence only up to glm's convergence.
BEYOND_CUT = 1e-9


class Logistic(msgspec.Struct, frozen=True, tag="logistic"):
    """An intercept, then one coefficient for each treatment contrast."""

    coding: Coding
    coefficients: Floats
    problems: tuple[str, ...] = ()
    cut: float = 0.5

    @classmethod
    def from_r(cls, fit: r.LogisticFit, coding: Coding) -> "Logistic":
        # glm.fit's own warnings are about separation, mostly in models that stepAIC passed over.
        problems = [warning for warning in fit.warnings if not warning.startswith("glm.fit")]
        if fit.separated:
            problems.append(Problem.SEPARATION.value)
        return cls(coding.keep(fit.columns), fit.coefficients, tuple(problems))

    def probability(self, clinical: Floats) -> Floats:
        terms = self.coding.contrasts(clinical) * self.coefficients[1:]
        return expit(self.coefficients[0] + terms.sum(axis=1))

    def predict(self, patients: Patients) -> Prediction:
        probability = self.probability(patients.clinical)
        unseen = self.coding.meets_unseen_level(patients.clinical)
        return Prediction(probability > self.cut + BEYOND_CUT, probability, unseen)


def fit_logistic(coding: Coding, clinical: Floats, poor: Bools) -> Logistic:
    """``glm`` on all of ``coding``'s variables."""
    return Logistic.from_r(r.glm(coding.codes(clinical), coding.level_counts, poor), coding)


def fit_stepwise(
    coding: Coding, clinical: Floats, poor: Bools, switches: ClinicalSwitches
) -> Logistic:
    """``MASS::stepAIC`` over ``coding``'s variables, in their order."""
    penalty = math.log(len(poor)) if switches.criterion == "bic" else 2.0
    fit = r.step_aic(coding.codes(clinical), coding.level_counts, poor, switches.direction, penalty)
    return Logistic.from_r(fit, coding)
