"""Does the marker improve on the clinical model? (Sylvester 2008)"""

from os import PathLike
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability.analyses.added_value import model_tables
from pyclassifiability.analyses.added_value.nomogram import nomogram_scales
from pyclassifiability.analyses.added_value.result import GAIN, AddedValue, patient_risks
from pyclassifiability.analyses.added_value.risk_groups import marker_split, risk_group_tables
from pyclassifiability.analyses.added_value.verdict import judge
from pyclassifiability.analyses.genes import GeneCounts, gene_count_learners, gene_tables
from pyclassifiability.analyses.result import run_record
from pyclassifiability.analyses.risks.estimates import (
    concordances,
    mean_over_repeats,
    validated_estimates,
)
from pyclassifiability.analyses.risks.scoring import Scoring
from pyclassifiability.analyses.risks.tables import (
    Cutoff,
    default_cutoff,
    failure_notes,
    failure_table,
    performance_tables,
)
from pyclassifiability.analyses.saved_model import freeze
from pyclassifiability.analyses.study import GivenFolds, Horizon, strata, study_of, users_splits
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import HeldOut, Plan, Predictions, Repeat, evaluate
from pyclassifiability.learners.averaged.learner import AllGenes
from pyclassifiability.learners.design import Form, check_logarithm
from pyclassifiability.learners.expression import TopGenes
from pyclassifiability.learners.model import UnfittableError, meaning
from pyclassifiability.learners.nested import RISK_MODELS, Nested, nested_learners
from pyclassifiability.learners.training import GeneScorer, Study
from pyclassifiability.measures.decisions import check_thresholds
from pyclassifiability.measures.intervals import normal_interval
from pyclassifiability.options import (
    RESAMPLING,
    Count,
    Probability,
    Seed,
    about,
    checked,
    declared,
    refuse_given,
    takes,
    values_of,
)
from pyclassifiability.resampling import splits as draw
from pyclassifiability.resampling.fold_tables import GIVEN, fold_table
from pyclassifiability.resampling.workers import Execution, Workers
from pyclassifiability.storage.model_file import MarkerSettings
from r_bridge.session import versions

# Up to these sizes, one fit takes a fraction of a second.
_FEW_PATIENTS, _FEW_VALUES = 500, 1_000_000
_FEWEST_BOOTSTRAP_SAMPLES = 20
_ALL_GENES = "all genes"
_ENTER_AS = "variables, or the marker, to enter as"


class AddedValueOptions(msgspec.Struct, frozen=True):
    """The options that decide an added-value analysis."""

    horizon: Horizon = None
    log: Annotated[tuple[str, ...], about(f"{_ENTER_AS} log(x)", "A,B")] = ()
    log1p: Annotated[tuple[str, ...], about(f"{_ENTER_AS} log(1 + x)", "A,B")] = ()
    splines: Annotated[tuple[str, ...], about(f"{_ENTER_AS} ns(x, df = 3)", "A,B")] = ()
    n_genes: Annotated[
        Count | None, about("a short panel of the N strongest genes, in place of all of them", "N")
    ] = None
    gene_counts: GeneCounts = ()
    cutoff: Cutoff = None
    categories: Annotated[
        tuple[Probability, ...],
        about("the risks at which the NRI's higher categories start (default: the cut-off)", "P,Q"),
    ] = ()
    validation: Annotated[
        Literal["cv", "split", "bootstrap"],
        about("repeated cross-validation, one split, or the bootstrap", group=RESAMPLING),
    ] = "cv"
    repeats: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=2000)] | None,
        about("repeats of cv (default: 20), or bootstrap samples (200)", "N", RESAMPLING),
    ] = None
    k: Annotated[
        Annotated[int, msgspec.Meta(ge=2, le=1_000_000)],
        about("the number of stratified folds", "K", RESAMPLING),
    ] = 5
    test_share: Annotated[
        Probability | None, about("what a split holds out (default: a third)", "P", RESAMPLING)
    ] = None
    folds: GivenFolds = None
    seed: Seed = 1


@takes(declared(AddedValueOptions))
def added_value(
    cohort: Cohort,
    *,
    jobs: int | None = None,
    client: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    **options: Any,
) -> AddedValue:
    """Test whether a marker improves on the clinical model's predictions.

    The marker is the cohort's ``marker`` column, or else a score built from its genes and
    pre-validated. Four models (no covariates, clinical, marker, both) are fitted to the patients
    with complete data. Every resample repeats everything, gene selection included. The bootstrap
    is Harrell's correction for a marker column, and scores out-of-bag patients for a gene score.

    Parameters
    ----------
    cohort
        With two classes, a time to event, or competing risks.
    {options}
    jobs, client, checkpoint
        Local processes, or a Dask client or scheduler's address; and a file from which a killed
        run resumes. None of them changes a result.

    Examples
    --------
    >>> result = pc.added_value(pc.simulate("additive", patients=200, genes=100), repeats=2)
    >>> result.verdict.answer
    'adds value'
    """
    cohort, chosen = cohort.complete_cases(), checked(AddedValueOptions, options)
    study = study_of(cohort, chosen.seed, chosen.horizon, _forms(cohort, chosen))
    genes, column = _gene_scorer(cohort, study, chosen, options), len(cohort.variables)
    alone = AllGenes(beside_clinical=False) if isinstance(genes, AllGenes) else genes
    learners = nested_learners(alone or column, genes or column)
    splits, scheme = _splits(study, chosen, options)
    cutoff = chosen.cutoff or default_cutoff(study.outcome)
    check_thresholds(categories := chosen.categories or (cutoff,), "--categories")
    scoring = Scoring.of(study.outcome, study.horizon, cutoff, categories, GAIN)
    filled_in = {"repeats": len(splits.folds), "cutoff": cutoff, "categories": categories}
    record = values_of(chosen) | filled_in | {"folds": splits.scheme == GIVEN}

    whole = study.whole()
    try:
        fits = {
            name: learner.estimate(whole, standard_errors=True)
            for name, learner in learners.items()
        }
    except UnfittableError as error:
        raise InputError(
            f"The models cannot be fitted: {error}. Check the marker, or name fewer variables."
        ) from error
    models = {name: fit.model for name, fit in fits.items()}
    final = Predictions.of(models.items(), study.patients, study.horizon)
    everyone = Repeat.of_one_fit(models, final)
    apparent = scoring.score(everyone, study.outcome, np.ones((len(study), 1)))

    full = (
        {} if chosen.n_genes is None else {_ALL_GENES: Nested(True, AllGenes(beside_clinical=True))}
    )
    counted_genes = gene_count_learners(TopGenes(), chosen.gene_counts, study)
    plan = Plan(study, {**learners, **full, **counted_genes}, genes)
    brief = len(study) <= _FEW_PATIENTS and len(study) * study.gene_count <= _FEW_VALUES
    execution, identity = Execution(jobs, client, checkpoint), (record, splits.folds)
    with Workers(
        plan, execution, identity, most_tasks=len(splits.folds), brief_tasks=brief
    ) as workers:
        held_out = evaluate(workers, [*RISK_MODELS, *full], splits, "resamples", watch=True)
        panel_notes = [_cost_of_panel(held_out, study, chosen.n_genes)] if chosen.n_genes else []
        held_out = held_out.only(RISK_MODELS)
        estimates = validated_estimates(workers, held_out, scoring, apparent)
        about_genes = gene_tables(workers, held_out, cohort.genes, whole)

    marker = next(iter(fits["marker"].design.values), np.zeros(len(study)))
    settings = MarkerSettings(cohort.options.marker, marker_split(marker), cutoff, categories)
    run = run_record(AddedValue.analysis, cohort, record, versions())
    methods = [] if genes is None else [genes.methods(study)]
    saved = freeze("risk", models, study, cohort, run["options"], methods, settings)
    tables = performance_tables(estimates, scoring, study.outcome)
    hazards, hazard_notes = model_tables.proportional_hazards_table(fits["combined"], study)
    failures, problems = failure_table(held_out), _problems(final, held_out)
    return AddedValue(
        cohort=cohort,
        run=run,
        notes=(
            *_fitting_notes(failures, problems, splits),
            *hazard_notes,
            *panel_notes,
            *about_genes.notes,
        ),
        methods=tuple(methods),
        model=saved,
        verdict=judge(tables["measures"], saved, study.outcome),
        scheme=scheme,
        folds=fold_table(splits, study.samples),
        patient_risks=patient_risks(study.samples, final.risk, held_out.mean_risk()),
        coefficients=model_tables.coefficient_table(fits, study.variables),
        proportional_hazards=hazards,
        nomogram=nomogram_scales(saved) if models["combined"].coefficients.any() else None,
        failed_resamples=failures,
        problems=problems,
        drivers=saved.drivers,
        **tables,
        **risk_group_tables(
            cohort.risk_groups, marker, settings.high_above, study.outcome, study.horizon
        ),
        **about_genes.tables,
    )


def _gene_scorer(
    cohort: Cohort, study: Study, chosen: AddedValueOptions, given: dict[str, Any]
) -> GeneScorer | None:
    """The way to make the marker from genes, or None if it is a column."""
    if not study.whole().clinical.terms:
        raise InputError(
            "There is no clinical model to add to. Name at least one variable that differs "
            "between patients, with --variables."
        )
    if cohort.marker_variable is None or cohort.marker is None:
        if cohort.expression is None:
            raise InputError("Name a marker column with --marker, or give genes with --expression.")
        return TopGenes(chosen.n_genes) if chosen.n_genes else AllGenes(beside_clinical=True)
    if cohort.expression is not None:
        raise InputError(
            "--marker is tested in place of the genes. Give it or --expression, not both."
        )
    if np.ptp(cohort.marker) == 0:
        raise InputError(
            f"The marker '{cohort.marker_variable.name}' is the same for every patient."
        )
    if cohort.risk_groups is not None and len(cohort.marker_variable.levels or ()) > 2:
        raise InputError(
            "--risk-groups splits the marker into low and high, which its levels are not."
        )
    counts = {"gene_counts": chosen.gene_counts or None}
    refuse_given(given | counts, ["n_genes", "gene_counts"], "on a marker column")
    return None


def _forms(cohort: Cohort, chosen: AddedValueOptions) -> dict[str, Form]:
    columns = dict(zip(cohort.variables, cohort.codes.T, strict=True))
    if cohort.marker_variable is not None:
        columns[cohort.marker_variable] = cohort.marker
    by_name, forms = {variable.name: variable for variable in columns}, dict[str, Form]()
    asked: dict[Form, tuple[str, ...]] = {
        "log": chosen.log,
        "log1p": chosen.log1p,
        "spline": chosen.splines,
    }
    for form, names in asked.items():
        for name in names:
            if name not in by_name:
                raise InputError(
                    f"'{name}' cannot enter as {form}: it is not among {listed(by_name)}."
                )
            if (own := "factor" if by_name[name].levels else forms.setdefault(name, form)) != form:
                raise InputError(f"'{name}' cannot enter as {form}: it enters as {own}.")
    for name, form in forms.items():
        check_logarithm(name, form, columns[by_name[name]])
    return forms


def _splits(
    study: Study, chosen: AddedValueOptions, given: dict[str, Any]
) -> tuple[draw.Splits, str]:
    """The splits, and their scheme in words."""
    if chosen.folds is not None:
        fixed = ["validation", "repeats", "k", "test_share"]
        refuse_given(given, fixed, "beside --folds, which fixes it")
        splits = users_splits(chosen.folds, study)
        return splits, f"cross-validation on given folds, in {counted(len(splits.folds), 'repeat')}"
    idle = {"cv": ["test_share"], "split": ["k"], "bootstrap": ["k", "test_share"]}
    refuse_given(given, idle[chosen.validation], f"on --validation {chosen.validation}")
    count = chosen.repeats or {"cv": 20, "split": 1, "bootstrap": 200}[chosen.validation]
    repeats, outcome = draw.generators(chosen.seed, count, one_stream=False), study.outcome
    if chosen.validation == "cv":
        if chosen.k > (most := min(outcome.events, len(outcome) // 2)):
            raise InputError(
                "Every fold needs an event and a patient to compare it with, and there are "
                f"{outcome}. Ask for at most {most} folds with --k."
            )
        splits = draw.k_fold(strata(study), chosen.k, repeats)
        scheme = (
            f"{splits.scheme} cross-validation, run {f'{count} times' if count > 1 else 'once'}"
        )
    elif chosen.validation == "split":
        if count != 1:
            raise InputError("A split sample is not repeated. Leave out --repeats, or use cv.")
        splits = draw.split_sample(strata(study), share := chosen.test_share or 1 / 3, repeats[0])
        scheme = f"a split sample, with {share:.0%} of patients held out"
    else:
        if count < _FEWEST_BOOTSTRAP_SAMPLES:
            raise InputError(
                f"The bootstrap needs --repeats of {_FEWEST_BOOTSTRAP_SAMPLES} or more."
            )
        # A gene score that was fitted to noise would fool Harrell's correction.
        splits = draw.bootstrap(len(study), repeats, out_of_bag=not study.markers)
        use = "correcting for optimism" if study.markers else "scored out of bag"
        scheme = f"{count} bootstrap samples, {use}"
    return splits, scheme


def _cost_of_panel(held_out: HeldOut, study: Study, count: int) -> str:
    panel, full = concordances(held_out.only(["combined", _ALL_GENES]), study).swapaxes(0, 1)
    cost = normal_interval(*mean_over_repeats(full - panel, held_out))
    measure = "AUC" if study.outcome.time is None else "c-index"
    return (
        f"With all the genes in place of a panel of {min(count, study.gene_count):,}, the combined "
        f"model's {measure} changes by {cost.value:+.3f} (95% interval {cost.lower:+.3f} to "
        f"{cost.upper:+.3f}) on the same resamples. That is what the panel costs."
    )


def _problems(final: Predictions, held_out: HeldOut) -> pd.DataFrame:
    counts = held_out.problems
    rows = [
        (*key, key in final.problems, counts[key], counts[key] / held_out.fits, meaning(key[1]))
        for key in sorted({*final.problems, *counts})
    ]
    columns = ["model", "problem", "in_final_model", "resamples", "share", "meaning"]
    return pd.DataFrame(rows, columns=columns)


def _fitting_notes(
    failures: pd.DataFrame, problems: pd.DataFrame, splits: draw.Splits
) -> list[str]:
    notes = failure_notes(failures, splits)
    for row in problems[problems["model"] == "combined"].to_dict("records"):
        where = "the final model and " * row["in_final_model"] + f"{row['share']:.0%} of resamples"
        notes.append(f"{row['problem'].capitalize()}, in {where}. {row['meaning']}")
    return notes
