"""``compare``: the whole comparison in one call."""

from os import PathLike
from typing import Annotated, Any, Literal

import msgspec

from pyclassifiability.analyses.compare import routing, tables
from pyclassifiability.analyses.compare.permutation import permutation_tests
from pyclassifiability.analyses.compare.result import Comparison
from pyclassifiability.analyses.genes import GeneCounts, gene_count_learners, gene_tables
from pyclassifiability.analyses.result import run_record
from pyclassifiability.analyses.study import (
    GivenFolds,
    check_learners,
    check_training_sets,
    study_of,
    users_splits,
)
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import Plan, evaluate
from pyclassifiability.learners import catalogue
from pyclassifiability.learners.expression import TopGenes
from pyclassifiability.learners.training import Learner, Study
from pyclassifiability.options import (
    RESAMPLING,
    Count,
    Seed,
    about,
    checked,
    checked_apart,
    declared,
    refuse_given,
    takes,
)
from pyclassifiability.resampling import splits as draw
from pyclassifiability.resampling.fold_tables import fold_table
from pyclassifiability.resampling.workers import Execution, Workers
from r_bridge.session import versions

_MOST_FOR_LEAVE_TWO_OUT = 100
_DEFAULT_REPEATS, _DEFAULT_K = 100, 10


class CompareOptions(msgspec.Struct, frozen=True):
    """The options of a comparison, apart from its learners' own."""

    models: Annotated[
        tuple[str, ...] | None,
        about(
            f"any of {', '.join(kind.name for kind in catalogue.LEARNERS)}; one can have settings "
            "of its own, as in forest:n-genes=50:vector=score (default: the paper's and averaged)",
            "A,B",
        ),
    ] = None
    scheme: Annotated[
        Literal["leave-two-out", "leave-one-out", "k-fold"] | None,
        about("the folds (default: leave-two-out up to 100 patients)", group=RESAMPLING),
    ] = None
    k: Annotated[
        Annotated[int, msgspec.Meta(ge=2, le=1_000_000)] | None,
        about("the number of stratified folds (default: 10)", "K", RESAMPLING),
    ] = None
    repeats: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None,
        about("how often the folds are drawn (default: 100)", "N", RESAMPLING),
    ] = None
    folds: GivenFolds = None
    permutations: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=1_000_000)],
        about("test each model and the router with this many permutations", "N", RESAMPLING),
    ] = 0
    permutation_repeats: Annotated[
        Count, about("how many of the repeats each permutation reruns", "N", RESAMPLING)
    ] = 3
    gene_counts: GeneCounts = ()
    seed: Seed = 1


@takes(declared(CompareOptions), catalogue.learner_options())
def compare(
    cohort: Cohort,
    *,
    jobs: int | None = None,
    client: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    **options: Any,
) -> Comparison:
    """Cross-validate models on the same folds, repeating everything inside each training set.

    Parameters
    ----------
    cohort
        A cohort with two classes, and at least 5 patients in each.
    {options}
    jobs, client, checkpoint
        Local processes (all cores by default), or a Dask client or scheduler's address; and a file
        from which a killed run resumes. None of them changes a result.

    Examples
    --------
    >>> cohort = pc.simulate("routing", patients=120, genes=200)
    >>> result = pc.compare(cohort, models=["multistep"], k=5, repeats=1, n_genes=60, jobs=1)
    >>> result.rule
    'hard when spread is yes'
    """
    chosen, switches = checked_apart(CompareOptions, options, catalogue.learner_options())
    learners = _learners(chosen, switches, cohort)
    check_learners(learners, cohort)
    study = study_of(cohort, chosen.seed)
    splits, models = _splits(chosen, options, study), tuple(learners)
    if not chosen.permutations:
        refuse_given(options, ["permutation_repeats"], "without --permutations")

    genes = checked(TopGenes, {name: switches.get(name) for name in declared(TopGenes)})
    reads_genes = any(learner.reads_genes for learner in learners.values())
    if chosen.gene_counts and not reads_genes:
        refuse_given(options, ["gene_counts"], "on models without genes")
    further = routing.group_learners(learners) | gene_count_learners(
        genes, chosen.gene_counts, study
    )
    plan = Plan(study, learners | further, genes if reads_genes else None)
    record = {
        "models": models,
        "scheme": splits.scheme,
        "repeats": len(splits.repeat_numbers),
        "permutations": chosen.permutations,
        "permutation_repeats": chosen.permutation_repeats,
        "gene_counts": chosen.gene_counts,
        "seed": chosen.seed,
        "switches": catalogue.switch_values(switches),
    }
    with Workers(plan, Execution(jobs, client, checkpoint), (record, splits.folds)) as workers:
        held_out = evaluate(workers, models, splits, "folds", watch=True)
        routes = routing.describe_routing(workers, held_out)
        tests = None
        if chosen.permutations:
            tests = permutation_tests(
                workers, held_out, chosen.permutations, chosen.permutation_repeats
            )
        about_genes = gene_tables(workers, held_out, cohort.genes, study.whole())

    performance = tables.performance_table(study, held_out)
    sentences = (sentence for learner in learners.values() for sentence in learner.methods(study))
    return Comparison(
        cohort=cohort,
        run=run_record(Comparison.analysis, cohort, record, versions()) | {"rule": routes.rule},
        notes=(*tables.one_class_notes(performance, study), *about_genes.notes),
        methods=tuple(dict.fromkeys(sentences)),
        performance=performance,
        differences=tables.difference_table(study, held_out),
        predictions=tables.prediction_table(plan, held_out),
        folds=fold_table(splits, study.samples),
        patients=tables.patient_table(study, held_out, routes.hard),
        problems=tables.problem_table(held_out),
        routers=routes.routers,
        within_groups=routes.within_groups,
        permutations=tests,
        **about_genes.tables,
    )


def _learners(
    chosen: CompareOptions, switches: dict[str, Any], cohort: Cohort
) -> dict[str, Learner]:
    models = chosen.models
    if models is None:
        models = tuple(catalogue.default_models(cohort.outcome.kind)) or catalogue.PAPER_MODELS
    if not models:
        raise InputError("Name at least one model in --models.")
    learners = catalogue.make_learners(models, switches)
    catalogue.refuse_idle(switches, learners)
    return learners


def _splits(chosen: CompareOptions, given: dict[str, Any], study: Study) -> draw.Splits:
    if chosen.folds is not None:
        refuse_given(given, ["scheme", "k", "repeats"], "beside --folds, which fixes it")
        return users_splits(chosen.folds, study)
    small = len(study) <= _MOST_FOR_LEAVE_TWO_OUT and chosen.k is None
    scheme = chosen.scheme or ("leave-two-out" if small else "k-fold")
    repeats = draw.generators(chosen.seed, chosen.repeats or _DEFAULT_REPEATS, one_stream=True)
    if scheme == "k-fold":
        if (k := chosen.k or _DEFAULT_K) > len(study):
            raise InputError(f"--k is {k}, and there are only {len(study)} patients.")
        splits = draw.k_fold(study.outcome.status, k, repeats)
    elif scheme == "leave-two-out":
        refuse_given(given, ["k"], f"on {scheme}")
        splits = draw.leave_two_out(len(study), repeats)
    else:
        refuse_given(given, ["k", "repeats"], f"on {scheme}")
        splits = draw.leave_one_out(len(study))
    return check_training_sets(splits, study)
