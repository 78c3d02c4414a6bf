"""From a cohort to the arrays that the risk models are fitted to."""

import numpy as np

from pyclassifiability.analyses.added_value.options import Options
from pyclassifiability.analyses.study import FEWEST_IN_COHORT
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.outcomes import EVENT, Outcome
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError
from pyclassifiability.measures.decisions import check_thresholds
from pyclassifiability.measures.sample import check_horizon
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.ranking import GeneRanking
from pyclassifiability.models.risk.fitting import RiskStudy
from pyclassifiability.models.risk.gene_score import GeneScorer
from pyclassifiability.models.risk.terms import Form, check_logarithms


def risk_study(cohort: Cohort, options: Options) -> RiskStudy:
    """Checks that the cohort has what the analysis needs."""
    outcome, marker = cohort.outcome, cohort.options.marker
    _check_outcome(outcome, options)
    check_thresholds([options.cutoff], "cutoff")
    check_thresholds(options.categories, "categories")
    if not np.any(cohort.codes != cohort.codes[0]):
        raise InputError(
            "There is no clinical model to add to. Name at least one variable that differs "
            "between patients, with --variables."
        )
    patients, scorer = Patients(cohort.codes, np.empty((len(cohort), 0))), None
    names = [variable.name for variable in cohort.variables]
    if marker is not None and cohort.marker is not None:
        if marker in names:
            raise InputError(f"'{marker}' is the marker, so leave it out of the variables.")
        if np.ptp(cohort.marker) == 0:
            raise InputError(f"The marker '{marker}' is the same for every patient.")
        if options.gene_counts:
            raise InputError("A marker column has no genes to count. Leave out gene_counts.")
        patients, names = patients.with_variable(cohort.marker), [*names, marker]
    elif cohort.expression is None:
        raise InputError("Name a marker column with --marker, or give genes with --expression.")
    else:
        scorer = GeneScorer(GeneRanking(cohort.expression, options.n_genes), outcome)
    forms = _forms(cohort, names, options)
    check_logarithms(patients.clinical, forms, names)
    return RiskStudy(
        patients=patients,
        outcome=outcome,
        variables=cohort.variables,
        marker=marker,
        scorer=scorer,
        forms=forms if scorer is None else (*forms, "linear"),
        horizon=options.horizon,
        cutoff=options.cutoff,
        categories=options.categories,
    )


def _check_outcome(outcome: Outcome, options: Options) -> None:
    fewest = int(np.sum(outcome.status == EVENT))
    if outcome.time is not None:
        check_horizon(outcome.time, outcome.status, options.horizon)
        counted = f"{fewest} events"
    elif options.horizon is not None:
        raise InputError(
            "Two classes have no horizon. Leave it out; or, for risk over time, state the outcome "
            "with --time and --event alone."
        )
    else:
        fewest = min(fewest, len(outcome) - fewest)
        counted = f"{fewest} patients in the smaller class"
    if fewest < FEWEST_IN_COHORT:
        raise InputError(
            f"Too few patients: {counted}, and fitting needs {FEWEST_IN_COHORT}. "
            "'describe' shows who was set aside."
        )
    if options.validation == "cv" and options.k > min(fewest, len(outcome) // 2):
        raise InputError(
            f"Every fold needs an event and a patient to compare it with, and there are {counted}. "
            f"Ask for at most {min(fewest, len(outcome) // 2)} folds."
        )


def _forms(cohort: Cohort, names: list[str], options: Options) -> tuple[Form, ...]:
    factors = {variable.name for variable in cohort.variables if variable.levels is not None}
    forms: dict[str, Form] = {name: "factor" if name in factors else "linear" for name in names}
    asked: dict[Form, tuple[str, ...]] = {
        "log": options.log,
        "log1p": options.log1p,
        "spline": options.splines,
    }
    for form, chosen in asked.items():
        for name in chosen:
            if name not in forms:
                raise InputError(
                    f"'{name}' cannot enter as {form}: it is not among {listed(names)}."
                )
            if forms[name] not in ("linear", form):
                raise InputError(f"'{name}' cannot enter as {form}: it enters as {forms[name]}.")
            forms[name] = form
    return tuple(forms.values())
