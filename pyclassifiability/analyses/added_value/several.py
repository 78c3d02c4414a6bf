"""Several markers on the same folds: the gain of each, and the differences between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from pyclassifiability.analyses.added_value.deciding import DecidingScoring
from pyclassifiability.analyses.added_value.evidence import Marker
from pyclassifiability.analyses.added_value.verdict import Question, simultaneous_interval
from pyclassifiability.analyses.risks.estimates import Estimates, validated_estimates
from pyclassifiability.evaluation import HeldOut, Plan, Predictions, Repeat
from pyclassifiability.learners.model import Model
from pyclassifiability.learners.nested import Nested
from pyclassifiability.resampling.workers import Workers

# Beyond this many markers, each is compared with the first alone.
_MOST_IN_ALL_PAIRS = 20


def combined_learners(markers: Sequence[Marker]) -> dict[str, Nested]:
    """Return each marker's learner beside the clinical variables. The first is "combined"."""
    names = ["combined", *(f"with {marker.name}" for marker in markers[1:])]
    return {name: Nested(True, marker.source) for name, marker in zip(names, markers, strict=True)}


def compare_markers(
    workers: Workers[Plan],
    held_out: HeldOut,
    models: Mapping[str, Model],
    markers: Sequence[Marker],
    question: Question,
) -> tuple[list[Estimates], pd.DataFrame | None]:
    """Return the estimates of each marker after the first, and the table of their differences.

    ``models`` are the whole cohort's.
    """
    if len(markers) == 1:
        return [], None
    study = workers.shared.study
    apparent = Repeat.of_one_fit(
        models, Predictions.of(models.items(), study.patients, study.horizon), study.centres
    )
    names = dict(zip(combined_learners(markers), (marker.name for marker in markers), strict=True))
    pairs = list(combinations(names, 2))
    if len(markers) > _MOST_IN_ALL_PAIRS:
        pairs = pairs[: len(markers) - 1]
    gains = {f"gain {model}": (model, "clinical") for model in names}
    differences = {f"pair {k}": pair for k, pair in enumerate(pairs)}
    outcome, measure = question.outcome, question.measure
    scoring = DecidingScoring.of(
        outcome, question.horizon, 0.5, (), gains | differences, nested=gains
    )
    found = validated_estimates(
        workers,
        replace(held_out.only(["clinical", *names]), failures=list(held_out.failures)),
        scoring,
        scoring.score(apparent, outcome, np.ones((len(outcome), 1))),
    )
    rows = []
    for key, (model, reference) in differences.items():
        one = simultaneous_interval(found[measure, key], len(pairs))
        rows.append((names[model], names[reference], measure, one.value, one.lower, one.upper))
    columns = ["marker", "reference", "measure", "difference", "lower", "upper"]
    return [_of_one(found, model) for model in list(names)[1:]], pd.DataFrame(rows, columns=columns)


def _of_one(found: Estimates, model: str) -> Estimates:
    """One marker's estimates, under the names that they would have if it were the only one."""
    roles: Mapping[str, str] = {"clinical": "clinical", model: "combined", f"gain {model}": "gain"}
    return {(measure, roles[name]): x for (measure, name), x in found.items() if name in roles}
