"""The whole-cohort models as tables: coefficients, and the check of proportional hazards."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyclassifiability.cohort.outcomes import Outcome, OutcomeKind
from pyclassifiability.measures.intervals import Z_95
from pyclassifiability.models.risk.fitting import RiskFit
from pyclassifiability.models.risk.model import RiskModel
from pyclassifiability.models.risk.terms import Term, design
from r_bridge import RError, survival

RATIO_NAMES: dict[OutcomeKind, str] = {
    "two classes": "odds ratio",
    "time to event": "hazard ratio",
    "competing risks": "subdistribution hazard ratio",
}


def wald(coefficient: float, error: float) -> dict[str, float]:
    """A log ratio as a ratio, with Wald's interval and p-value."""
    with np.errstate(over="ignore", invalid="ignore"):
        ratio, lower, upper = np.exp(coefficient + Z_95 * error * np.array([0, -1, 1]))
    p_value = math.erfc(abs(coefficient) / error / math.sqrt(2)) if error > 0 else np.nan
    return {"ratio": ratio, "lower": lower, "upper": upper, "p_value": p_value}


def coefficient_table(fit: RiskFit) -> pd.DataFrame:
    rows = []
    for name, report in fit.reports.items():
        terms = fit.model.regressions[name].terms
        labels = [label for term in terms for label in _labels(term, fit.model)]
        for label, value, error in zip(labels, report.coefficients, report.errors, strict=True):
            fitted = {"coefficient": value, "standard_error": error, **wald(value, error)}
            rows.append({"model": name, "variable": label[0], "term": label[1], **fitted})
    return pd.DataFrame(rows)


def proportional_hazards_table(
    fit: RiskFit, outcome: Outcome
) -> tuple[pd.DataFrame | None, list[str]]:
    """Tests of each variable of the combined model and of all; or a note of why there are none."""
    if outcome.time is None:
        return None, []
    if fit.reports["combined"].infinite:
        return None, ["Proportional hazards cannot be checked with an infinite coefficient."]
    terms = fit.model.regressions["combined"].terms
    fitted = ~np.isnan(fit.reports["combined"].coefficients)
    owners = np.repeat([term.column.index for term in terms], [term.width for term in terms])[
        fitted
    ]
    x = design(terms, fit.inputs)[:, fitted]
    try:
        tests = survival.proportional_hazards(x, owners, outcome.status, outcome.time)
    except RError as error:
        return None, [f"Proportional hazards could not be checked. {error}"]
    names = [*(fit.model.names[index] for index in np.unique(owners)), "(all)"]
    columns = {"chi_squared": tests.statistic, "df": tests.df.astype(int), "p_value": tests.p}
    doubts = (
        "The combined model's hazards do not look proportional "
        f"(p = {tests.p[-1]:.2g}), so check its calibration at each horizon that you use."
    )
    return pd.DataFrame({"variable": names, **columns}), [doubts] if tests.p[-1] < 0.05 else []


def _labels(term: Term, model: RiskModel) -> Iterator[tuple[str, str]]:
    """The variable and the name of each of the term's columns."""
    name = model.names[term.column.index]
    if term.form == "factor":
        levels = model.variables[term.column.index].levels or ()
        reference, *others = (levels[code] for code in term.column.levels)
        yield from ((name, f"{name}: {level} against {reference}") for level in others)
    elif term.form == "spline":
        yield from ((name, f"{name}: spline {k + 1}") for k in range(term.width))
    else:
        yield name, name if term.form == "linear" else f"{term.form}({name})"
