"""A frozen risk model on another cohort."""

from typing import Any

import msgspec
import numpy as np

from pyclassifiability.analyses.added_value import estimates
from pyclassifiability.analyses.added_value.repeat import risks
from pyclassifiability.analyses.added_value.result import RiskValidation
from pyclassifiability.analyses.added_value.risk_groups import risk_group_tables
from pyclassifiability.analyses.added_value.scoring import Grid, Predicted, score
from pyclassifiability.analyses.added_value.tables import patient_risks, performance_tables
from pyclassifiability.analyses.added_value.verdict import judge
from pyclassifiability.analyses.result import run_record
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.errors import InputError
from pyclassifiability.measures.sample import bootstrap_weights, check_horizon
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.risk.model import RiskModel
from r_bridge.session import versions


def validate_risk_model(
    model: RiskModel, patients: Patients, cohort: Cohort, horizon: float | None = None
) -> RiskValidation:
    """Score all four models, unchanged, on patients who were not in training.

    ``patients`` are the cohort's, with variables and genes lined up as the model takes them.
    """
    model = msgspec.structs.replace(model, horizon=model.checked_horizon(horizon))
    outcome = _matching_outcome(model, cohort.outcome)
    part = Predicted(model, np.arange(len(cohort)), model.with_marker(patients))
    grid = Grid.of(outcome, model.horizon)
    scores = score([part], outcome, bootstrap_weights(len(cohort)), grid)
    marker, predicted = part.inputs[:, -1], risks(part)
    tables: dict[str, Any] = {
        **performance_tables(estimates.of_one_model(scores), model, outcome, grid),
        **risk_group_tables(cohort.risk_groups, marker, model.high_above, outcome, model.horizon),
    }
    r_versions = {} if cohort.risk_groups is None else versions()
    return RiskValidation(
        cohort=cohort,
        run=run_record(RiskValidation.analysis, cohort, {"horizon": model.horizon}, r_versions),
        model=model,
        verdict=judge(tables["measures"], model, outcome),
        scheme="applying the frozen models to an external cohort",
        notes=(),
        patient_risks=patient_risks(cohort.samples, np.full_like(predicted, np.nan), predicted),
        **tables,
    )


def _matching_outcome(model: RiskModel, outcome: Outcome) -> Outcome:
    # A cohort in which nobody happens to have the competing event can test a Fine-Gray model.
    if (model.outcome, outcome.kind) == ("competing risks", "time to event"):
        outcome = Outcome(model.outcome, outcome.status, outcome.time)
    if outcome.kind != model.outcome:
        raise InputError(
            f"The model is for {model.outcome}, but this cohort's outcome is {outcome.kind}. "
            "State the outcome as it was stated in training."
        )
    if outcome.time is not None:
        check_horizon(outcome.time, outcome.status, model.horizon)
        if model.regressions["baseline"].hazard_at(model.horizon or 0) == 0:
            raise InputError("The model saw no event by that horizon. Give a later one.")
    return outcome
