"""A saved model on an independent cohort."""

import math
import textwrap
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, cast

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability import measures
from pyclassifiability.analyses.added_value.evidence import of_saved_marker
from pyclassifiability.analyses.added_value.result import (
    GAIN,
    RiskValidation,
    patient_risks,
    term_values,
)
from pyclassifiability.analyses.added_value.risk_groups import risk_group_tables
from pyclassifiability.analyses.added_value.verdict import Question, judge, verdict_table
from pyclassifiability.analyses.external import External, external_parts
from pyclassifiability.analyses.gaps_and_centres import gaps_and_centres
from pyclassifiability.analyses.new_patients import UNSEEN_LEVEL, NewPatients, needing_genes, routes
from pyclassifiability.analyses.recalibration import Method
from pyclassifiability.analyses.result import replayable, run_record
from pyclassifiability.analyses.risks.curves import RiskCurves
from pyclassifiability.analyses.risks.estimates import (
    Estimates,
    concordance,
    of_one_model,
    weightings,
)
from pyclassifiability.analyses.risks.scoring import Scoring
from pyclassifiability.analyses.risks.tables import default_cutoff, performance_tables
from pyclassifiability.analyses.saved_model import SavedModel, identifying
from pyclassifiability.analyses.study import centre_codes
from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.options import (
    CLASS_OPTIONS,
    EVENT_OPTIONS,
    TIME_COLUMNS,
    TIME_OPTIONS,
    CohortOptions,
)
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.cohort.read import Data
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.translation import column_named
from pyclassifiability.cohort.translation_options import Translation
from pyclassifiability.cohort.wording import counted
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import Predictions, Repeat
from pyclassifiability.learners.design import Patients
from pyclassifiability.learners.model import Prediction
from pyclassifiability.learners.regression import BASELINE
from pyclassifiability.learners.training import Study
from pyclassifiability.measures.centres import jackknifed
from pyclassifiability.measures.intervals import Estimate, frozen_error, share_interval
from pyclassifiability.measures.sample import check_horizon
from pyclassifiability.options import about, checked_apart, declared
from pyclassifiability.storage.fingerprints import Identities, refuse_same_event_times
from pyclassifiability.storage.model_file import MarkerSettings
from pyclassifiability.storage.units import time_scale
from r_bridge.session import versions


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Validation(External):
    """A saved two-class model, unchanged, on patients who were not in training.

    Attributes
    ----------
    measures
        ``measure, model, apparent, validated, lower, upper``, with 95% intervals, for
        ``balanced_error``, ``error``, ``sensitivity`` (of poor prognosis), ``specificity`` and
        ``auc``. ``apparent`` is empty.
    predictions
        ``sample, truth, prediction, probability, route``; class 1 is poor.

    Examples
    --------
    >>> model = pc.fit(pc.simulate("clinical", genes=10), "clinical")
    >>> new = pc.simulate("clinical", genes=10, seed=2)
    >>> result = pc.validate(model, new.clinical.assign(poor=new.outcome.status))
    >>> result.measures["measure"].tolist()
    ['balanced_error', 'error', 'sensitivity', 'specificity', 'auc']
    """

    analysis: ClassVar[str] = "validate"

    measures: pd.DataFrame
    predictions: pd.DataFrame

    def summary(self) -> str:
        """Each measure with its interval."""
        at = "" if self.model.horizon is None else f", risks at {self.model.horizon:g}"
        heading = (
            f"Model '{self.model.name}' on {len(self.cohort)} new patients "
            f"({self.cohort.outcome!s}){at}, with 95% intervals:"
        )
        own = self.measures[self.measures["model"] == self.model.name]
        rows = own[["measure", "validated", "lower", "upper"]].itertuples(index=False)
        lines = [f"  {name.replace('_', ' '):<21}{Estimate(*values)}" for name, *values in rows]
        return "\n".join([heading, *lines, *map(_filled, [*self._remarks(), *self.notes])])

    def _remarks(self) -> list[str]:
        return self.transport_in_words()


def _filled(text: str) -> str:
    return textwrap.fill(text, 96)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ValidationOverTime(Validation, RiskCurves):
    """A `Validation` of a model that `fit` fitted to a time to an event.

    Attributes
    ----------
    measures, left_out, roc, auc_over_time, calibration, decision_curve
        As in `RiskValidation`, for the model and for ``baseline``, which has no covariates.
        A model of genes and all the variables also has ``clinical``, a regression on those
        variables, and the ``gain`` over it.
    predictions
        ``sample, time, status``, the ``risk`` by the horizon, and ``route``.

    Examples
    --------
    >>> first = pc.demo_cohort(poor_before=None, good_after=None, where="node_status == 1")
    >>> second = pc.demo_cohort(poor_before=None, good_after=None, where="node_status == 0")
    >>> new = second.clinical.assign(time=second.outcome.time, event=second.outcome.status)
    >>> model = pc.fit(first, "clinical", horizon=36)
    >>> pc.validate(model, new, time="time", event="event").measures["model"].unique().tolist()
    ['clinical', 'baseline']
    """

    def gain_in_words(self) -> str:
        """The gain over the clinical variables, where the model file holds a model of those."""
        if "gain" not in set(self.measures["model"]):
            return ""
        return (
            f"The clinical variables alone have a c-index of {self.estimate('c_index', 'clinical')}"
            f", so the gain is {self.estimate('c_index', 'gain')}."
        )

    def _remarks(self) -> list[str]:
        return list(filter(None, [self.gain_in_words(), *self.transport_in_words()]))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MarkerValidation(External, RiskValidation):
    """The four models of `added_value`, unchanged, on patients who were not in training."""

    def _remarks(self) -> list[str]:
        return self.transport_in_words()


class ValidateOptions(msgspec.Struct, frozen=True):
    """The options of a validation, apart from those for reading its tables."""

    recalibrate: Annotated[
        Method | None,
        about("also save a copy with this cohort's baseline risk, or its slope too"),
    ] = None


@replayable(Translation)
def validate(
    model: SavedModel,
    clinical: Data,
    expression: Data | None = None,
    *,
    horizon: float | None = None,
    **options: Any,
) -> Validation | MarkerValidation:
    """Test a saved model, unchanged, on another cohort.

    Training patients are refused, and so are variables, times and expression in other units,
    unless options translate them.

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
        ``time_unit="days=years"`` converts the times. And those that follow.
    rename, recode, multiply
        From the table's terms to the model's, as in ``{"AgeAtDx": "age"}``,
        ``{"er": {"pos": 1, "neg": 0}}`` and ``{"size": 10}``.
    gene_map
        A file with a column of the table's ids and one of the model's, or GEO's annotation.
    other_platform
        Standardise the genes within these patients, and do without those that are absent.
    recalibrate
        "baseline" or "slope": also make a copy of the model with these estimated anew.

    Examples
    --------
    >>> model = pc.fit(pc.simulate("clinical", genes=10), "clinical")
    >>> new = pc.simulate("clinical", genes=10, seed=2)
    >>> result = pc.validate(model, new.clinical.assign(poor=new.outcome.status))
    >>> result.measures["measure"].tolist()
    ['balanced_error', 'error', 'sensitivity', 'specificity', 'auc']
    """
    if not isinstance(model, SavedModel):
        raise InputError("validate needs a saved model: what fit or load_model returned.")
    changes = {"horizon": model.checked_horizon(horizon), "origin": model.checksum}
    model = model if horizon is None else msgspec.structs.replace(model, **changes)
    known = [*declared(Translation), *declared(CohortOptions)]
    chosen, others = checked_apart(ValidateOptions, options, known)
    translation = Translation.of(others)
    stated = _with_defaults(
        model, {k: x for k, x in others.items() if k in declared(CohortOptions)}
    )
    new = NewPatients.read(model, clinical, expression, stated, translation)
    model = cast(SavedModel, new.model)
    cohort, patients, identities, gaps = _new_cohort(model, new)
    outcome = _matching_outcome(model, cohort.outcome)
    study = Study(cohort.samples, model.variables, patients, outcome, 0, model.horizon)
    forms = {t.name(model.variables): t.form for t in model.main.terms if t.form == "strata"}
    study = replace(study, forms={**forms}, gaps=gaps, centres=centre_codes(cohort))
    parts = external_parts(
        model, patients, replace(identities, outcome=outcome), chosen.recalibrate
    )
    uses_r = chosen.recalibrate is not None or cohort.risk_groups is not None
    used = translation.given() | ({"recalibrate": chosen.recalibrate} if chosen.recalibrate else {})
    parts |= {"cohort": cohort, "run": _record(model, cohort, used, versions() if uses_r else {})}
    if model.marker_settings is not None:
        return _of_four_models(parts, model.marker_settings, study)
    prediction = model.main.predict(patients, model.horizon)
    cohort.notes += (UNSEEN_LEVEL,) * prediction.unseen_level
    everyone = _predicted(model, study)
    found = gaps_and_centres(cohort, study, [everyone])
    tables: dict[str, Any]
    answers: dict[str, Any]
    if outcome.time is None:
        tables = {"measures": _measure_table(model.name, study, everyone, prediction)}
        classes = {"truth": outcome.status, "prediction": prediction.poor.astype(int)}
        answers = classes | {"probability": prediction.risk}
    else:
        compared = model.name != "clinical" and "clinical" in model.models
        gains = {"gain": (model.name, "clinical")} if compared else {}
        scoring = Scoring.of(outcome, model.horizon, default_cutoff(outcome), (), gains, nested=())
        estimates = _estimates(everyone, study, scoring)
        tables = performance_tables(estimates, scoring, outcome)
        answers = {"time": outcome.time, "status": outcome.status, "risk": prediction.risk}
    answers["route"] = routes(model.main, patients.clinical)
    return (Validation if outcome.time is None else ValidationOverTime)(
        **parts,
        predictions=pd.DataFrame({"sample": cohort.samples, **answers}),
        notes=tuple(found.notes),
        **tables,
        **found.tables,
    )


def _predicted(model: SavedModel, study: Study) -> Repeat:
    predictions = Predictions.of(model.models.items(), study.patients, model.horizon)
    return Repeat.of_one_fit(model.models, predictions, study.centres)


def _estimates(everyone: Repeat, study: Study, scoring: Scoring) -> Estimates:
    scores = scoring.score(everyone, study.outcome, weightings(study))
    return of_one_model(scores, scoring, study.outcome, centres=study.centres)


def _of_four_models(
    parts: dict[str, Any], settings: MarkerSettings, study: Study
) -> MarkerValidation:
    model, cohort = parts["model"], parts["cohort"]
    patients, outcome, everyone = study.patients, study.outcome, _predicted(model, study)
    scoring = Scoring.of(outcome, model.horizon, settings.cutoff, settings.categories, GAIN)
    estimates, risks = _estimates(everyone, study, scoring), everyone.risk
    found = gaps_and_centres(cohort, study, [everyone], tested=True)
    evidence = of_saved_marker(model.models, settings, study)
    verdict = judge(Question(outcome, model.horizon), evidence, estimates)
    marker = next((t.read(patients) for t in model.models["marker"].terms), np.zeros(len(cohort)))
    return MarkerValidation(
        **parts,
        verdict=verdict,
        verdicts=verdict_table([verdict]),
        scheme="applying the frozen models to an external cohort",
        patient_risks=patient_risks(cohort.samples, np.nan * risks, risks),
        term_values=term_values(model.models, patients),
        notes=tuple(found.notes),
        **found.tables,
        **performance_tables(estimates, scoring, outcome),
        **risk_group_tables(
            cohort.risk_groups, marker, settings.high_above, outcome, model.horizon
        ),
    )


def _record(
    model: SavedModel, cohort: Cohort, given: dict[str, Any], r_versions: dict[str, str]
) -> dict[str, Any]:
    """The run's record, which says which model was validated."""
    options = {"model": model.name, "horizon": model.horizon, **given}
    training = msgspec.to_builtins(model.training)
    identity = {"name": model.name, "sha256": model.checksum, "training": training}
    return run_record(Validation.analysis, cohort, options, r_versions) | {"model": identity}


def _matching_outcome(model: SavedModel, outcome: Outcome) -> Outcome:
    # A cohort in which nobody happens to have the competing event can test a Fine-Gray model.
    if (model.outcome, outcome.kind) == ("competing risks", "time to event"):
        outcome = replace(outcome, kind=model.outcome)
    if outcome.kind != model.outcome:
        cut_offs = ", with --poor-before and --good-after" * (model.outcome == "two classes")
        raise InputError(
            f"The model is for {model.outcome}, but this cohort's outcome is {outcome.kind}. "
            f"State the outcome as it was stated in training{cut_offs}."
        )
    if outcome.time is not None:
        check_horizon(outcome.time, outcome.status, model.horizon)
        if (
            not model.models[BASELINE]
            .predict(Patients.of(np.empty((1, 0)), None), model.horizon)
            .risk
        ):
            raise InputError("The model saw no event by that horizon. Give a later one.")
    return outcome


def _measure_table(
    name: str, study: Study, everyone: Repeat, prediction: Prediction
) -> pd.DataFrame:
    poor = study.outcome.poor
    sensitivity = measures.sensitivity(poor, prediction.poor)
    specificity = measures.specificity(poor, prediction.poor)
    estimates = {
        "balanced_error": _balanced_error(sensitivity, specificity),
        "error": measures.error_rate(poor, prediction.poor),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "auc": measures.auc(poor, prediction.risk),
    }
    if study.centres is not None:
        (within,) = concordance(everyone, study, weightings(study))
        error = frozen_error(within, study.outcome.events, jackknifed(study.centres))
        estimates["auc"] = share_interval(within[0], float(error))
    return pd.DataFrame(
        [(key, name, math.nan, it.value, it.lower, it.upper) for key, it in estimates.items()],
        columns=["measure", "model", "apparent", "validated", "lower", "upper"],
    )


def _balanced_error(*classes: Estimate) -> Estimate:
    """Newcombe's square-and-add of the two classes' Wilson intervals."""
    error = 1 - sum(accuracy.value for accuracy in classes) / 2
    below = math.hypot(*(accuracy.upper - accuracy.value for accuracy in classes)) / 2
    above = math.hypot(*(accuracy.value - accuracy.lower for accuracy in classes)) / 2
    return Estimate(error, error - below, error + above)


def _with_defaults(model: SavedModel, options: dict[str, Any]) -> CohortOptions:
    given, trained = CohortOptions.of(**options).given(), model.training.cohort_options.given()
    if fixed := given.keys() & {"variables", "factors", "marker", "genes_in", "strata"}:
        raise InputError(f"The model fixes its {min(fixed)}. Leave that option out.")
    if given.get("missing") == "impute" and model.stored.imputer is None:
        raise InputError("This model has no imputer. Fit it again with --missing impute.")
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
    variables = [model.variables[j] for j in identifying(model)]
    return CohortOptions.of(
        **({name: value for name, value in trained.items() if name not in void} | given),
        variables=[variable.name for variable in variables if variable.name != model.marker],
        marker=model.marker,
        factors=[variable.name for variable in variables if variable.levels is not None],
    )


def _new_cohort(
    model: SavedModel, new: NewPatients
) -> tuple[Cohort, Patients, Identities, Bools | None]:
    """The cohort, the same patients as the model takes and knows them, and any imputed values."""
    options = new.options
    for name in options.columns():
        column_named(new.table, name)
    _check_time_unit(model, new.table, options)
    read = [model.variables[j] for j in identifying(model)]
    cohort = Cohort.of_complete_cases(new.table, options)
    # Hard patients need no assay. But if some easy ones lack theirs, keeping every hard patient
    # would skew the cohort, so then only assayed patients count, as in training.
    complete = new.only(cohort.samples)
    if not complete.assayed[needing_genes(model.main, complete.filled(complete.codes(read)))].all():
        if new.assays is None:
            raise InputError("The model reads some of these patients' genes. Give --expression.")
        cohort = Cohort.of_complete_cases(new.table, options, new.assays.positions)
    new = new.only(cohort.samples)
    cohort.checksums, codes = new.inputs.checksums(), new.codes(read)
    cohort.notes += new.translation.notes()
    outside = new.outside_training(model.main.terms, codes).sum()
    cohort.notes += tuple(
        f"The model is extrapolated for {counted(count, 'patient')} with {name!r} beyond its range "
        "in training."
        for name, count in outside[outside > 0].items()
    )
    values, gaps, codes = _attach_expression(new, cohort), np.isnan(codes), new.filled(codes)
    gaps &= ~np.isnan(codes)
    deviations = {}
    if model.panel is not None:
        rows = values[new.assayed] - model.panel.medians
        deviations = dict(zip(new.samples[new.assayed], rows, strict=True))
    patients = Identities.of(cohort, codes[:, identifying(model)], deviations)
    cohort.notes += tuple(model.fingerprints.refuse_overlap(patients))
    for recalibration in model.recalibrations:
        cohort.notes += tuple(recalibration.fingerprints.refuse_overlap(patients))
    hazard = getattr(model.models.get(BASELINE), "hazard", None)
    if hazard is not None and not (model.fingerprints.tables or model.recalibrations):
        refuse_same_event_times(hazard.times, patients)
    return cohort, Patients.of(codes, values), patients, gaps if gaps.any() else None


def _check_time_unit(model: SavedModel, table: Table, options: CohortOptions) -> None:
    options.check_outcome()
    trained, new = model.training.time_scale, time_scale(table, options)
    if trained is None or new is None or trained.agrees_with(new):
        return
    # Two classes may be defined in any unit, if the cut-offs are restated in it.
    before, now = model.training.cohort_options.good_after, options.good_after
    if not (before and now and trained.agrees_with(new, now / before)):
        raise trained.error(new, str(options.time), table.source)


def _attach_expression(new: NewPatients, cohort: Cohort) -> Floats:
    """Give the cohort the model's genes, prepared as for a prediction and not from each other."""
    values, notes = new.genes(new.assayed)
    if new.assays is not None and (panel := new.model.panel) is not None:
        values[~new.assayed] = panel.medians  # Hard patients, whose genes are never read.
        cohort.genes, cohort.expression = panel.genes, values
        cohort.notes += (*new.assays.table.notes, *notes)
    return values
