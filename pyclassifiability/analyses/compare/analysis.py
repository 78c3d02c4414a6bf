"""``compare``: the whole comparison in one call."""

from os import PathLike
from typing import Annotated, Any, Literal

import msgspec
import pandas as pd

from pyclassifiability.analyses.compare import routing, tables
from pyclassifiability.analyses.compare.over_time import RiskComparison, risk_tables
from pyclassifiability.analyses.compare.permutation import permutation_tests
from pyclassifiability.analyses.compare.result import Comparison
from pyclassifiability.analyses.drivers import DRIVER_COLUMNS, drivers
from pyclassifiability.analyses.genes import GeneCounts, gene_count_learners, gene_tables
from pyclassifiability.analyses.result import run_record
from pyclassifiability.analyses.risks.tables import Cutoff, default_cutoff, failure_notes
from pyclassifiability.analyses.study import (
    GivenFolds,
    Horizon,
    check_learners,
    check_training_sets,
    folds_to_score,
    study_of,
    users_splits,
)
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import Plan, evaluate
from pyclassifiability.learners import catalogue
from pyclassifiability.learners.averaged.learner import Averaged
from pyclassifiability.learners.expression import TopGenes
from pyclassifiability.learners.nested import Nested
from pyclassifiability.learners.regression import BASELINE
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
# Over time, each patient is held out until about this many predictions are made. The luck of the
# folds matters less the larger the cohort.
_K_OVER_TIME, _PREDICTIONS_OVER_TIME, _FEWEST_REPEATS, _MOST_REPEATS = 5, 6000, 3, 20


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
    horizon: Horizon = None
    cutoff: Cutoff = None
    scheme: Annotated[
        Literal["leave-two-out", "leave-one-out", "k-fold"] | None,
        about(
            "the folds (default: k-fold; leave-two-out for two classes of up to 100 patients)",
            group=RESAMPLING,
        ),
    ] = None
    k: Annotated[
        Annotated[int, msgspec.Meta(ge=2, le=1_000_000)] | None,
        about("the number of stratified folds (default: 10; over time, 5)", "K", RESAMPLING),
    ] = None
    repeats: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None,
        about("how often the folds are drawn (default: 100; over time, 3 to 20)", "N", RESAMPLING),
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
        With two classes of at least 5 patients each; or with a time to an event or competing
        risks, which need a ``horizon`` and give a `RiskComparison`.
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
    study, timed = study_of(cohort, chosen.seed, chosen.horizon), cohort.outcome.time is not None
    if not timed:
        refuse_given(options, ["cutoff"], "on two classes, whose models take --cut")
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
    baseline = {BASELINE: Nested(clinical=False, marker=None)} if timed else {}
    plan = Plan(study, learners | further | baseline, genes if reads_genes else None)
    cutoff = chosen.cutoff or default_cutoff(study.outcome)
    record = {
        "models": models,
        "scheme": splits.scheme,
        "repeats": len(splits.repeat_numbers),
        "permutations": chosen.permutations,
        "permutation_repeats": chosen.permutation_repeats,
        "gene_counts": chosen.gene_counts,
        "seed": chosen.seed,
        "switches": catalogue.switch_values(switches),
    } | ({"horizon": study.horizon, "cutoff": cutoff} if timed else {})
    with Workers(plan, Execution(jobs, client, checkpoint), (record, splits.folds)) as workers:
        held_out = evaluate(workers, (*baseline, *models), splits, "folds", watch=True)
        if timed:
            scored, held_out = risk_tables(workers, held_out, cutoff), held_out.only(models)
            notes = failure_notes(scored["failed_resamples"], splits)
        else:
            scored = tables.class_tables(study, held_out)
            notes = tables.one_class_notes(scored["performance"], study)
        own = learners.get(Averaged.name)
        average = own.average(study.whole()) if isinstance(own, Averaged) else None
        routes = routing.describe_routing(workers, held_out, average)
        tests = None
        if chosen.permutations:
            tests = permutation_tests(
                workers, held_out, chosen.permutations, chosen.permutation_repeats
            )
        about_genes = gene_tables(workers, held_out, cohort.genes, study.whole())

    if average is not None:
        rows = drivers(average.model, study, cohort.genes)
        scored["drivers"] = pd.DataFrame(rows, columns=DRIVER_COLUMNS)
    sentences = (sentence for learner in learners.values() for sentence in learner.methods(study))
    return (RiskComparison if timed else Comparison)(
        cohort=cohort,
        run=run_record(Comparison.analysis, cohort, record, versions()) | {"rule": routes.rule},
        notes=(*notes, *about_genes.notes),
        methods=tuple(dict.fromkeys(sentences)),
        predictions=tables.prediction_table(plan, held_out),
        folds=fold_table(splits, study.samples),
        patients=tables.patient_table(study, held_out, routes.hard),
        problems=tables.problem_table(held_out),
        routers=routes.routers,
        within_groups=routes.within_groups,
        permutations=tests,
        **scored,
        **about_genes.tables,
    )


def _learners(
    chosen: CompareOptions, switches: dict[str, Any], cohort: Cohort
) -> dict[str, Learner]:
    models = chosen.models
    if models is None:
        models = tuple(catalogue.default_models(cohort.outcome.kind))
    if not models:
        raise InputError("Name at least one model in --models.")
    learners = catalogue.make_learners(models, switches)
    catalogue.refuse_idle(switches, learners)
    return learners


def _splits(chosen: CompareOptions, given: dict[str, Any], study: Study) -> draw.Splits:
    if chosen.folds is not None:
        refuse_given(given, ["scheme", "k", "repeats"], "beside --folds, which fixes it")
        return users_splits(chosen.folds, study)
    if study.outcome.time is not None:
        return _splits_over_time(chosen, study)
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


def _splits_over_time(chosen: CompareOptions, study: Study) -> draw.Splits:
    if chosen.scheme not in (None, "k-fold"):
        raise InputError(
            f"Over time, patients are ranked within a fold, which {chosen.scheme} leaves too "
            "small. Leave out --scheme."
        )
    repeats = min(max(_PREDICTIONS_OVER_TIME // len(study), _FEWEST_REPEATS), _MOST_REPEATS)
    generators = draw.generators(chosen.seed, chosen.repeats or repeats, one_stream=False)
    return check_training_sets(folds_to_score(study, chosen.k or _K_OVER_TIME, generators), study)
