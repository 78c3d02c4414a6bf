"""The four nested regressions that tell whether a marker adds value (Sylvester 2008)."""

from typing import NamedTuple

import msgspec

from pyclassifiability.learners.design import Design, WeightedGenes
from pyclassifiability.learners.expression import root_mean_square
from pyclassifiability.learners.model import Problem
from pyclassifiability.learners.regression import Regression, as_regression, estimate, regress
from pyclassifiability.learners.training import GeneScorer, Learner, TrainingSet
from r_bridge.fits import RegressionFit

RISK_MODELS = ("baseline", "clinical", "marker", "combined")


class Estimated(NamedTuple):
    """A model, what it was fitted to, and R's own report unless it has no term."""

    model: Regression
    design: Design
    report: RegressionFit | None


class Nested(Learner, frozen=True):
    """Regression, with no selection, on all clinical variables or none and on a marker or none.

    The ``marker`` is a position among the study's variables, or the way to make a gene score,
    which enters pre-validated.
    """

    clinical: bool
    marker: int | GeneScorer | None

    def design(self, training: TrainingSet) -> Design:
        design = training.clinical if self.clinical else Design(len(training))
        if self.marker is None:
            return design
        if isinstance(self.marker, int):
            values = training.patients.clinical[:, self.marker]
            return design.plus(self.marker, training.study.form(self.marker), values)
        score, values = training.prevalidated(self.marker)
        if training.outcome.time is None and isinstance(score, WeightedGenes):
            # DLDA's log odds run to thousands. One divisor for all gives readable coefficients.
            scale = root_mean_square(values)
            score, values = (
                WeightedGenes(score.genes, score.weights / scale, score.centres),
                values / scale,
            )
        return design.plus(score, "linear", values)

    def fit(self, training: TrainingSet) -> Regression:
        return self.estimate(training, standard_errors=False).model

    def estimate(self, training: TrainingSet, *, standard_errors: bool) -> Estimated:
        design, outcome = self.design(training), training.outcome
        if not design.terms:
            return Estimated(regress(design, outcome), design, None)
        report = estimate(design.matrix(), outcome, standard_errors=standard_errors)
        model = as_regression(report, design.terms, outcome)
        if not isinstance(model.terms[-1].source, int) and model.coefficients[-1] < 0:
            problems = (*model.problems, Problem.BACKWARDS.value)
            model = msgspec.structs.replace(model, problems=problems)
        return Estimated(model, design, report)


def nested_learners(marker: int | GeneScorer) -> dict[str, Nested]:
    """Return the learners of `RISK_MODELS`, by name."""
    learners = Nested(False, None), Nested(True, None), Nested(False, marker), Nested(True, marker)
    return dict(zip(RISK_MODELS, learners, strict=True))
