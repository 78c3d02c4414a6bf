"""A saved model on an independent cohort."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability.analyses.added_value.external import validate_risk_model
from pyclassifiability.analyses.added_value.result import RiskValidation
from pyclassifiability.analyses.result import run_record
from pyclassifiability.analyses.saved.applying import UNSEEN_LEVEL, outside_training
from pyclassifiability.analyses.saved.model import SavedModel
from pyclassifiability.analyses.saved.overlap import Identities, refuse_same_event_times
from pyclassifiability.analyses.saved.units import time_scale
from pyclassifiability.analyses.saved.validation import Validation, measure_table
from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.assays import Assays
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.matching import join
from pyclassifiability.cohort.options import (
    CLASS_OPTIONS,
    EVENT_OPTIONS,
    TIME_COLUMNS,
    TIME_OPTIONS,
    CohortOptions,
)
from pyclassifiability.cohort.read import Data, read_inputs
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted
from pyclassifiability.errors import InputError
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.risk.model import RiskModel


def validate(
    model: SavedModel,
    clinical: Data,
    expression: Data | None = None,
    *,
    horizon: float | None = None,
    **options: Any,
) -> Validation | RiskValidation:
    """Test a saved model, unchanged, on another cohort.

    Training patients are refused, and so are variables, times and expression in other units.

    Parameters
    ----------
    model
        From `fit`, `added_value` or `load_model`.
    clinical, expression : path or DataFrame
        As for `read_cohort`.
    horizon
        For a model of time to an event, when to judge the risk; by default as in training.
    **options
        Those of `read_cohort`, but for the variables, which are the model's. The outcome is
        defined as in training unless they say otherwise. ``where`` is not carried over.
    """
    if not isinstance(model, SavedModel):
        raise InputError("validate needs a saved model: what fit or load_model returned.")
    cohort, patients = _new_cohort(model, clinical, expression, _with_defaults(model, options))
    if isinstance(model.model, RiskModel):
        result = validate_risk_model(model.model, patients, cohort, horizon)
        return replace(result, run={**result.run, "model": _identity(model)})
    if horizon is not None or cohort.outcome.time is not None:
        raise InputError(
            "This model predicts one of two classes, so it takes no horizon, and survival data "
            "needs --poor-before and --good-after."
        )
    prediction = model.model.predict(patients)
    if prediction.unseen_level:
        cohort.notes += (UNSEEN_LEVEL,)
    predictions = {
        "sample": cohort.samples,
        "truth": cohort.outcome.poor.astype(int),
        "prediction": prediction.poor.astype(int),
        "probability": prediction.probability,
        "route": model.routes(patients.clinical),
    }
    return Validation(
        cohort=cohort,
        run=run_record(Validation.analysis, cohort, {"model": model.name}, {})
        | {"model": _identity(model)},
        model=model,
        measures=measure_table(model.name, cohort.outcome.poor, prediction),
        predictions=pd.DataFrame(predictions),
    )


def _identity(model: SavedModel) -> dict[str, Any]:
    """Say which model was validated, for run.json."""
    training = msgspec.to_builtins(model.training)
    return {"name": model.name, "sha256": model.checksum, "training": training}


def _with_defaults(model: SavedModel, options: dict[str, Any]) -> CohortOptions:
    given, trained = CohortOptions.of(**options).given(), model.training.cohort_options.given()
    if fixed := given.keys() & {"variables", "factors", "marker"}:
        raise InputError(f"The model fixes its {min(fixed)}. Leave that option out.")
    # Codes belong to their column, and the two ways to state an outcome do not mix.
    void: list[str] = []
    if "outcome" in given:
        void += TIME_OPTIONS
    if "time" in given or given.get("outcome", trained.get("outcome")) != trained.get("outcome"):
        void += CLASS_OPTIONS
    if given.get("time", trained.get("time")) != trained.get("time"):
        void += TIME_COLUMNS
    if given.get("event", trained.get("event")) != trained.get("event"):
        void += EVENT_OPTIONS
    variables = [model.variables[j] for j in model.identifying]
    variables = [variable for variable in variables if variable.name != trained.get("marker")]
    return CohortOptions.of(
        **({name: value for name, value in trained.items() if name not in void} | given),
        variables=[variable.name for variable in variables],
        factors=[variable.name for variable in variables if variable.levels is not None],
    )


def _new_cohort(
    model: SavedModel, clinical: Data, expression: Data | None, options: CohortOptions
) -> tuple[Cohort, Patients]:
    """The cohort's complete cases, and the same patients as the model takes them."""
    inputs = read_inputs(expression, clinical, options)
    table, assays = join(inputs.clinical, inputs.expression, options)
    _check_time_unit(model, table, options)
    cohort = Cohort.of_complete_cases(table, options)
    codes = _codes(model, table, cohort)
    # Hard patients need no assay. But if some easy ones lack theirs, keeping every hard patient
    # would skew the cohort, so then only assayed patients count, as in training.
    assayed = assays.positions if assays else {}
    if not set(np.array(cohort.samples)[model.needs_genes(codes)]) <= assayed.keys():
        if assays is None:
            raise InputError("The model reads some of these patients' genes. Give --expression.")
        cohort = Cohort.of_complete_cases(table, options, assayed)
        codes = _codes(model, table, cohort)
    cohort.checksums = inputs.checksums()
    outside = outside_training(model, model.ranges, codes, table.source).sum()
    cohort.notes += tuple(
        f"The model is extrapolated for {counted(count, 'patient')} with {name!r} beyond its range "
        "in training."
        for name, count in outside[outside > 0].items()
    )
    values = _attach_expression(model, assays, cohort)
    deviations = {}
    if model.panel is not None:
        rows = zip(cohort.samples, values - model.panel.medians, strict=True)
        deviations = {sample: row for sample, row in rows if sample in assayed}
    patients = Identities.of(cohort, codes[:, model.identifying], deviations)
    cohort.notes += tuple(model.fingerprints.refuse_overlap(patients))
    if isinstance(model.model, RiskModel) and not model.fingerprints.tables:
        refuse_same_event_times(model.model.regressions["baseline"].times, patients)
    return cohort, Patients(codes, values)


def _check_time_unit(model: SavedModel, table: Table, options: CohortOptions) -> None:
    options.check_outcome()
    trained, new = model.time_scale, time_scale(table, options)
    if trained is None or new is None or trained.agrees_with(new):
        return
    # Two classes may be defined in any unit, if the cut-offs are restated in it.
    before, now = model.training.cohort_options.good_after, options.good_after
    if not (before and now and trained.agrees_with(new, now / before)):
        raise trained.error(new, str(options.time), table.source)


def _codes(model: SavedModel, table: Table, cohort: Cohort) -> Floats:
    rows = table.take(table.frame.index.isin(cohort.samples))
    return model.encode(rows, [model.variables[j] for j in model.identifying])


def _attach_expression(model: SavedModel, assays: Assays | None, cohort: Cohort) -> Floats:
    """Give the cohort the model's genes, prepared as for a prediction and not from each other."""
    samples = pd.Index(cohort.samples)
    assayed = samples.isin(list(assays.positions if assays else ()))
    values, notes = model.expression(assays, samples, assayed, cohort.options)
    if assays is not None and model.panel is not None:
        values[~assayed] = model.panel.medians  # Hard patients, whose genes are never read.
        cohort.genes, cohort.expression = model.genes, values
        cohort.notes += (*assays.table.notes, *notes)
    return values
