"""Does the marker improve on the clinical model? (Sylvester 2008)"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pyclassifiability.analyses.added_value import model_tables, problems, schemes
from pyclassifiability.analyses.added_value.options import DEFAULT_REPEATS, Options, Validation
from pyclassifiability.analyses.added_value.repeat import Plan, predicted, risks, run_repeat
from pyclassifiability.analyses.added_value.result import AddedValue
from pyclassifiability.analyses.added_value.risk_groups import risk_group_tables
from pyclassifiability.analyses.added_value.scoring import Grid, score
from pyclassifiability.analyses.added_value.study import risk_study
from pyclassifiability.analyses.added_value.tables import patient_risks, performance_tables
from pyclassifiability.analyses.added_value.totals import Totals
from pyclassifiability.analyses.added_value.verdict import judge
from pyclassifiability.analyses.genes import gene_tables
from pyclassifiability.analyses.result import run_record
from pyclassifiability.analyses.saved.model import freeze
from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.models.risk.fitting import RiskFit, UnfittableError
from pyclassifiability.models.risk.gene_score import default_gene_count
from pyclassifiability.models.risk.nomogram import nomogram_scales
from pyclassifiability.resampling.workers import Execution, Workers
from r_bridge.session import versions

# Up to these sizes, one repeat takes a fraction of a second.
_FEW_PATIENTS, _FEW_VALUES = 500, 1_000_000


def added_value(
    cohort: Cohort,
    *,
    horizon: float | None = None,
    validation: Validation = "cv",
    repeats: int | None = None,
    k: int = 5,
    test_share: float = 1 / 3,
    n_genes: int | None = None,
    gene_counts: Sequence[int] = (),
    log: Sequence[str] = (),
    log1p: Sequence[str] = (),
    splines: Sequence[str] = (),
    cutoff: float | None = None,
    categories: Sequence[float] = (),
    seed: int = 1,
    jobs: int | None = None,
    client: Any = None,
    checkpoint: str | PathLike[str] | None = None,
) -> AddedValue:
    """Test whether a marker improves on the clinical model's predictions.

    The marker is the cohort's ``marker`` column, or else a score built from its genes and
    pre-validated. Four models (no covariates, clinical, marker, both) are fitted to the patients
    with complete data. Every resample repeats everything, gene selection included.

    Parameters
    ----------
    cohort
        With two classes, a time to event, or competing risks.
    horizon
        The time at which risks are judged, in the unit of the times. Not for two classes.
    validation
        Repeated cross-validation, one split, or the bootstrap. The bootstrap is Harrell's
        optimism correction for a marker column, and scores out-of-bag patients for a gene score.
    repeats, k, test_share
        Repeats of cross-validation (20) or bootstrap samples (200); folds in each repeat of
        cross-validation; and the share of patients that a split holds out.
    n_genes
        Genes in the score: by default 1,000 for two classes, otherwise 100.
    gene_counts
        Numbers of genes at which to show the score's accuracy. This never picks the model.
    log, log1p, splines
        Variables, or the marker column, to enter as log(x), log(1 + x) or ``ns(x, df = 3)``.
    cutoff
        The risk from which a patient is called positive: by default 0.5 for two classes, and 0.2
        at a horizon.
    categories
        The risks at which each higher category of the NRI starts; by default the cut-off.
    seed
        Decides every resample.
    jobs, client, checkpoint
        Where work runs and is kept: local processes, a Dask client, a file to resume from.
        None changes the result.
    """
    cohort = cohort.complete_cases()
    kind = cohort.outcome.kind
    if cutoff is None:
        cutoff = 0.5 if kind == "two classes" else 0.2
    options = Options(
        horizon=None if horizon is None else float(horizon),
        validation=validation,
        repeats=DEFAULT_REPEATS.get(validation, 1) if repeats is None else repeats,
        k=k,
        test_share=test_share,
        n_genes=default_gene_count(kind) if n_genes is None else n_genes,
        gene_counts=tuple(gene_counts),
        log=_names(log),
        log1p=_names(log1p),
        splines=_names(splines),
        cutoff=float(cutoff),
        categories=tuple(map(float, categories)) or (float(cutoff),),
        seed=seed,
    )
    execution, study = Execution(jobs, client, checkpoint), risk_study(cohort, options)
    try:
        final = study.fit(np.arange(len(cohort)), seed, with_errors=True)
    except UnfittableError as error:
        raise InputError(
            f"The models cannot be fitted: {error}. Check the marker, or name fewer variables."
        ) from error
    plan = Plan(study, options, Grid.of(study.outcome, study.horizon))
    everyone = predicted(study, final.model, np.arange(len(cohort)))
    apparent = score([everyone], study.outcome, np.ones((len(cohort), 1)), plan.grid)
    totals = Totals(apparent, options.validation, len(cohort.genes))
    brief = len(cohort) <= _FEW_PATIENTS and len(cohort) * len(cohort.genes) <= _FEW_VALUES
    with Workers(
        plan, execution, options, most_tasks=options.repeats, brief_tasks=brief
    ) as workers:
        for repeat in workers.map(run_repeat, range(1, options.repeats + 1), "resamples"):
            totals.add(repeat)
    return _result(cohort, plan, final, risks(everyone), totals)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _result(
    cohort: Cohort, plan: Plan, final: RiskFit, apparent_risks: Floats, totals: Totals
) -> AddedValue:
    study, model, outcome = plan.study, final.model, plan.study.outcome
    if (validated := totals.estimates()) is None:
        raise InputError(
            f"No resample could be used: {totals.failures[0][-1]}. Try cross-validation, fewer "
            "variables or another horizon."
        )
    failures = pd.DataFrame(totals.failures, columns=["repeat", "fold", "reason"])
    marker = final.inputs[:, -1]
    tables: dict[str, Any] = {
        **performance_tables(validated, model, outcome, plan.grid),
        **risk_group_tables(cohort.risk_groups, marker, model.high_above, outcome, model.horizon),
        "patient_risks": patient_risks(cohort.samples, apparent_risks, totals.risks.value()),
        "coefficients": model_tables.coefficient_table(final),
        "nomogram": nomogram_scales(model)
        if model.regressions["combined"].coefficients.any()
        else None,
        "failed_resamples": failures,
        "problems": _problems(final, totals),
    }
    tables["proportional_hazards"], notes = model_tables.proportional_hazards_table(final, outcome)
    if study.scorer is not None:
        stability = totals.times_selected / totals.fits
        counts, seed = plan.options.gene_counts, plan.options.seed
        genes = gene_tables(cohort.genes, study.scorer, stability, counts, seed)
        tables, notes = tables | genes.by_name(), [*notes, *genes.notes]
    run = run_record(AddedValue.analysis, cohort, asdict(plan.options), versions())
    return AddedValue(
        cohort=cohort,
        run=run,
        model=model,
        saved_model=freeze(model, cohort, options=run["options"], versions=run["versions"]),
        verdict=judge(tables["measures"], model, outcome),
        scheme=schemes.describe(study, plan.options),
        notes=(*_fitting_notes(failures, tables["problems"], plan.options), *notes),
        **tables,
    )


def _problems(final: RiskFit, totals: Totals) -> pd.DataFrame:
    in_final, counts, fits = problems.problems_of(final, final.inputs), totals.problems, totals.fits
    rows = [
        (*key, key in in_final, counts[key], counts[key] / fits, problems.meaning(key[1]))
        for key in sorted({*in_final, *counts})
    ]
    columns = ["model", "problem", "in_final_model", "resamples", "share", "meaning"]
    return pd.DataFrame(rows, columns=columns)


def _fitting_notes(failures: pd.DataFrame, found: pd.DataFrame, options: Options) -> list[str]:
    notes = []
    if len(failures):
        planned = options.repeats * (options.k if options.validation == "cv" else 1)
        notes.append(
            f"{len(failures)} of {planned} resamples could not be used, most often because "
            f"{failures['reason'].mode()[0]}. The estimates rest on the others."
        )
    for row in found[found["model"] == "combined"].to_dict("records"):
        where = "the final model and " * row["in_final_model"] + f"{row['share']:.0%} of resamples"
        notes.append(f"{row['problem'].capitalize()}, in {where}. {row['meaning']}")
    return notes
