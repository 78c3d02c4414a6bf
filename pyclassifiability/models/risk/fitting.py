"""Fitting the four risk models, gene score included, to one training set."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.measures.life_table import LifeTable
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.risk.gene_score import GeneScorer
from pyclassifiability.models.risk.model import LARGEST_PREDICTOR, ModelName, Regression, RiskModel
from pyclassifiability.models.risk.terms import Form, Term, design, learn_terms
from r_bridge import RError, RUnavailableError, regression
from r_bridge.regression import RegressionFit

# Keeps the cumulative hazard finite where the last patient at risk has the event.
_LARGEST_INCIDENCE = 1 - 1e-15
_DIVERGED = "the fit diverged, from too few events or a predictor that all but equals the outcome"


class UnfittableError(Exception):
    """These patients cannot give a model. The message says why."""


@dataclass(frozen=True)
class RiskFit:
    """A model, with what it was fitted to (any gene score pre-validated) and what R reported."""

    model: RiskModel
    inputs: Floats
    reports: dict[ModelName, RegressionFit]


@dataclass(frozen=True)
class RiskStudy:
    """A cohort's arrays, and every choice that is made before outcomes are seen.

    A marker column is the last clinical column of ``patients``; without one, ``scorer`` builds it.
    """

    patients: Patients
    outcome: Outcome
    variables: tuple[Variable, ...]
    marker: str | None
    scorer: GeneScorer | None
    forms: tuple[Form, ...]
    horizon: float | None
    cutoff: float
    categories: tuple[float, ...]

    def fit(self, rows: Ints, seed: int, *, with_errors: bool = False) -> RiskFit:
        """The four models of these rows, which may repeat."""
        if not self.outcome.take(np.unique(rows)).can_be_fitted(self.horizon):
            raise UnfittableError("the training patients have too few events")
        outcome, inputs, gene_score = self.outcome.take(rows), self.patients.clinical[rows], None
        if self.scorer is not None:
            gene_score, prevalidated = self.scorer.prevalidate(rows, seed)
            inputs = np.column_stack([inputs, prevalidated])
        terms = learn_terms(inputs, self.forms)
        clinical = tuple(term for term in terms if term.column.index < len(self.variables))
        chosen: dict[ModelName, tuple[Term, ...]] = {
            "clinical": clinical,
            "marker": terms[len(clinical) :],
            "combined": terms,
        }
        baseline = _baseline(outcome)
        regressions: dict[ModelName, Regression] = {"baseline": baseline}
        reports: dict[ModelName, RegressionFit] = {}
        for name, own in chosen.items():
            regressions[name] = baseline
            if own:
                fit = reports[name] = regress(design(own, inputs), outcome, with_errors=with_errors)
                coefficients = np.nan_to_num(fit.coefficients)
                regressions[name] = Regression(
                    own, coefficients, fit.intercept, baseline.times, fit.hazard
                )
        model = RiskModel(
            outcome=outcome.kind,
            variables=self.variables,
            marker=self.marker,
            gene_score=gene_score,
            forms=self.forms,
            regressions=regressions,
            horizon=self.horizon,
            follow_up=None if outcome.time is None else float(outcome.time.max()),
            high_above=_marker_split(inputs[:, -1]),
            cutoff=self.cutoff,
            categories=self.categories,
        )
        return RiskFit(model, inputs, reports)


def regress(x: Floats, outcome: Outcome, *, with_errors: bool) -> RegressionFit:
    """The regression that suits the outcome."""
    try:
        if outcome.time is None:
            return regression.logistic(x, outcome.status)
        if outcome.kind == "time to event":
            fit = regression.cox(x, outcome.status, outcome.time)
        else:
            fit = regression.fine_gray(x, outcome.status, outcome.time, with_errors)
    except RUnavailableError:
        raise
    except RError as error:
        raise UnfittableError(f"{_DIVERGED} ({error})") from error
    if not np.all(
        (fit.hazard > np.exp(-LARGEST_PREDICTOR)) & (fit.hazard < np.exp(LARGEST_PREDICTOR))
    ):
        raise UnfittableError(_DIVERGED)
    return fit


def _baseline(outcome: Outcome) -> Regression:
    """The prevalence, or the Kaplan-Meier or Aalen-Johansen curve."""
    nothing = np.empty(0)
    if outcome.time is None:
        prevalence = outcome.status.mean()
        return Regression(
            (), nothing, float(np.log(prevalence / (1 - prevalence))), nothing, nothing
        )
    table = LifeTable(outcome.time, outcome.status)
    steps = table.events[:, 0] > 0
    incidence = np.minimum(table.incidence[steps, 0], _LARGEST_INCIDENCE)
    return Regression((), nothing, 0.0, table.times[steps], -np.log1p(-incidence))


def _marker_split(marker: Floats) -> float:
    """The value above which the marker is high: its median, unless nobody is above that."""
    median = float(np.median(marker))
    below = marker[marker < marker.max()]
    return median if median < marker.max() or not below.size else float(below.max())
