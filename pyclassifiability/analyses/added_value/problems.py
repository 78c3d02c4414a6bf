"""What can go wrong in fitting a risk model without stopping it."""

from enum import StrEnum

import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.models import problems
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.problems import Problem
from pyclassifiability.models.risk.fitting import RiskFit


class RiskProblem(StrEnum):
    INFINITE = "infinite coefficient"
    ALIASED = "aliased term"
    BACKWARDS = "negative gene score coefficient"


_MEANINGS: dict[str, str] = {
    RiskProblem.INFINITE: (
        "Some group of training patients had no event, or only events, so a coefficient has no "
        "finite estimate and their risks are near 0 or 1. Merge rare levels or use fewer variables."
    ),
    RiskProblem.ALIASED: (
        "A term repeated what the others say, and was given a coefficient of 0, as R does."
    ),
    RiskProblem.BACKWARDS: (
        "The model lowers the risk of patients whom the genes call high-risk. That is common "
        "when the score adds nothing, and is not a finding."
    ),
}


def meaning(problem: str) -> str:
    """A problem in plain words."""
    return _MEANINGS.get(problem) or problems.meaning(problem)


def problems_of(fit: RiskFit, inputs: Floats) -> list[tuple[str, str]]:
    """Each model's problems in this fit, and in predicting from these inputs."""
    found: list[tuple[str, str]] = []
    for name, report in fit.reports.items():
        terms = fit.model.regressions[name].terms
        has_marker = terms[-1].column.index == len(fit.model.variables)
        checks = {
            RiskProblem.INFINITE: report.infinite,
            RiskProblem.ALIASED: np.isnan(report.coefficients).any(),
            RiskProblem.BACKWARDS: (
                has_marker and fit.model.gene_score is not None and report.coefficients[-1] < 0
            ),
            Problem.UNSEEN_LEVEL: Coding(tuple(t.column for t in terms)).meets_unseen_level(inputs),
        }
        found += [(name, problem.value) for problem, arose in checks.items() if arose]
    return found
