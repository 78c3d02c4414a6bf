"""How the whole cohort is routed, and how the two sources do inside each of its groups."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools
from pyclassifiability.cohort.variables import Dictionary
from pyclassifiability.evaluation import HeldOut, Plan, evaluate
from pyclassifiability.learners.averaged.learner import Average
from pyclassifiability.learners.routing import MultiStep
from pyclassifiability.learners.training import FEWEST_PER_CLASS, Learner, Study
from pyclassifiability.measures.comparison import balanced_error
from pyclassifiability.resampling.splits import Splits, generators, leave_two_out
from pyclassifiability.resampling.workers import Workers

# The plan's name for each source that the multi-step model routes to, and the table's.
_SOURCES = {"source of easy": "expression", "source of hard": "clinical"}
_MOST_REPEATS = 10


@dataclass(frozen=True)
class Routing:
    """The whole cohort's rule in words, who is hard by it, and the result's two tables."""

    routers: pd.DataFrame | None
    rule: str | None = None
    hard: Bools | None = None
    within_groups: pd.DataFrame | None = None


def group_learners(learners: Mapping[str, Learner]) -> dict[str, Learner]:
    """Return the further learners that `describe_routing` needs in the plan."""
    if isinstance(multistep := learners.get("multistep"), MultiStep):
        return dict(zip(_SOURCES, (multistep.easy, multistep.hard), strict=True))
    return {}


def describe_routing(
    workers: Workers[Plan], held_out: HeldOut, average: Average | None, words: Dictionary
) -> Routing:
    """Describe the multi-step model's routing, and the whole cohort's ``average`` beside it."""
    study, learners = workers.shared.study, workers.shared.learners
    multistep = learners.get("multistep")
    routers = pd.DataFrame({"variable": [variable.name for variable in study.variables]})
    if isinstance(multistep, MultiStep):
        counts = [held_out.routers["multistep", j] for j in range(len(routers))]
        routers["share_of_folds"] = np.array(counts) / held_out.fits
    if average is not None:
        routers["averaged_weight"] = average.modifiers
    if not isinstance(multistep, MultiStep):
        return Routing(routers if len(routers.columns) > 1 else None)
    router = multistep.router(study.whole())
    hard = router.hard(study.patients)
    within_groups = None
    if study.outcome.time is None:
        within_groups = _within_groups(workers, hard, held_out.splits.first(_MOST_REPEATS))
    rule = router.in_words(words.headed(study.variables), study.recorded)
    return Routing(routers, rule, hard, within_groups)


def _within_groups(workers: Workers[Plan], hard: Bools, splits: Splits) -> pd.DataFrame:
    """The groups were chosen on these same patients, so the errors describe and do not validate."""
    study, rows = workers.shared.study, []
    truth = study.outcome.poor
    for group, members in ("easy", ~hard), ("hard", hard):
        good, poor = np.bincount(truth[members], minlength=2)
        errors = dict.fromkeys(_SOURCES, (np.nan,) * 3)
        note = "too few patients of one class"
        if (inner := _splits_within(study, members, splits)) is not None:
            held_out = evaluate(workers, tuple(_SOURCES), inner, f"{group} group")
            errors = {m: astuple(balanced_error(held_out.wrong(m, truth), truth)) for m in _SOURCES}
            note = "descriptive: the groups were chosen on these patients"
        rows += [(group, name, *errors[m], poor, good, note) for m, name in _SOURCES.items()]
    columns = ["group", "model", "balanced_error", "lower", "upper", "poor", "good", "note"]
    return pd.DataFrame(rows, columns=columns)


def _splits_within(study: Study, members: Bools, splits: Splits) -> Splits | None:
    """The group's own pairs, or its share of larger folds; None if a class is too small."""
    if study.outcome.take(members).events <= FEWEST_PER_CLASS:
        return None
    folds = splits.folds * members
    if splits.scheme == "leave-two-out":
        repeats = generators(study.seed, len(folds), one_stream=True)
        folds[:, members] = leave_two_out(int(members.sum()), repeats).folds
    within = replace(splits, folds=folds, among=members)
    classes = members & study.outcome.poor, members & ~study.outcome.poor
    tested = all(folds[:, patients].any(axis=1).all() for patients in classes)
    trained = min(map(within.fewest_in_training, classes)) >= FEWEST_PER_CLASS
    return within if tested and trained else None
