"""``compare``: the whole comparison in one call."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from pyclassifiability.analyses.compare import tables
from pyclassifiability.analyses.compare.cross_validation import HeldOut, cross_validate
from pyclassifiability.analyses.compare.design import GivenFolds, choose_folds
from pyclassifiability.analyses.compare.permutation import permutation_tests
from pyclassifiability.analyses.compare.result import Comparison
from pyclassifiability.analyses.compare.within_groups import errors_within_groups
from pyclassifiability.analyses.genes import GeneTables, gene_tables
from pyclassifiability.analyses.result import run_record
from pyclassifiability.analyses.study import study_of
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.models.risk.gene_score import GeneScorer
from pyclassifiability.models.settings import MODEL_NAMES, Settings, require_count
from pyclassifiability.models.training import Study
from pyclassifiability.resampling.fold_tables import folds_to_table
from pyclassifiability.resampling.workers import Execution, Workers
from r_bridge.session import versions


def compare(
    cohort: Cohort,
    *,
    models: Sequence[str] = MODEL_NAMES,
    scheme: str | None = None,
    k: int | None = None,
    repeats: int | None = None,
    folds: GivenFolds | None = None,
    permutations: int = 0,
    permutation_repeats: int = 3,
    gene_counts: Sequence[int] = (),
    seed: int = 1,
    jobs: int | None = None,
    client: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    **switches: Any,
) -> Comparison:
    """Cross-validate the two-class models, repeating everything inside each training set.

    Parameters
    ----------
    cohort
        A cohort with a two-class outcome and at least 5 patients in each class.
    models
        Any of ``expression``, ``clinical``, ``prevalidation``, ``forest``, ``multistep`` and
        ``averaged``.
    scheme, k, repeats
        ``"leave-two-out"`` (the default up to 100 patients), ``"k-fold"`` (stratified, with
        ``k`` of 10) or ``"leave-one-out"``. The first two are repeated 100 times by default.
    folds
        Your own folds instead: a data frame or file of ``repeat, fold, sample``.
    permutations, permutation_repeats
        How many permutations test each model and the router, and how many of the repeats the
        tested statistic uses.
    gene_counts
        Numbers of genes at which to show DLDA's accuracy. This never picks the model.
    seed
        Fixes the folds, forests and permutations.
    jobs, client, checkpoint
        Local processes (all cores by default), or a Dask client or scheduler address; and a file
        from which a killed run resumes. None of them changes a result.
    **switches
        The choices that the paper leaves open, such as ``n_genes=500``, and ``gene_classifier``
        or ``clinical_classifier``: a scikit-learn classifier to replace DLDA or the logistic step.
    """
    asked = [models] if isinstance(models, str) else list(models)
    if not asked:
        raise InputError(f"Name at least one model of {', '.join(MODEL_NAMES)}.")
    require_count("permutations", permutations, least=0, most=1_000_000)
    require_count("permutation_repeats", permutation_repeats, least=1)
    for count in gene_counts:
        require_count("gene_counts", count, least=1)
    study = study_of(cohort, Settings(**switches), seed, asked)
    models = tuple(name for name in MODEL_NAMES if name in asked)
    design = choose_folds(study, folds, scheme, k, repeats)
    options = {
        "models": models,
        "scheme": design.scheme,
        "repeats": len(design.repeat_numbers),
        "permutations": permutations,
        "permutation_repeats": permutation_repeats,
        "gene_counts": list(gene_counts),
        "seed": seed,
        "switches": asdict(study.settings),
    }

    rule = hard = within_groups = tests = None
    execution = Execution(jobs, client, checkpoint)
    with Workers(study, execution, (options, design.assignment)) as workers:
        held_out = cross_validate(workers, models, design, "folds")
        if "multistep" in models:
            router = study.whole().router
            rule = router.in_words(study.variables, study.patients.clinical)
            hard = router.hard(study.patients.clinical)
            within_groups = errors_within_groups(workers, study, hard, design)
        if permutations:
            tests = permutation_tests(workers, study, held_out, permutations, permutation_repeats)

    genes = _gene_tables(cohort, study, held_out, gene_counts)
    return Comparison(
        cohort=cohort,
        run=run_record(Comparison.analysis, cohort, options, versions()) | {"rule": rule},
        performance=tables.performance_table(study, held_out),
        differences=tables.difference_table(study, held_out),
        predictions=tables.prediction_table(study, held_out),
        folds=folds_to_table(design, study.samples),
        patients=tables.patient_table(study, held_out, hard),
        problems=tables.problem_table(held_out),
        routers=tables.router_table(study, held_out),
        within_groups=within_groups,
        permutations=tests,
        **(genes.by_name() if genes else {}),
        notes=genes.notes if genes else (),
    )


def _gene_tables(
    cohort: Cohort, study: Study, held_out: HeldOut, counts: Sequence[int]
) -> GeneTables | None:
    if not held_out.gene_counts:
        return None
    selected = np.array([held_out.gene_counts[gene] for gene in range(len(cohort.genes))])
    stability = selected / held_out.router_counts.total()
    scorer = GeneScorer(study.ranking, cohort.outcome)
    return gene_tables(cohort.genes, scorer, stability, counts, study.seed)
