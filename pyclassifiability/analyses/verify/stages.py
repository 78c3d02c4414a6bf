"""One fold's stages in this package, set beside the plain script's."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Ints
from pyclassifiability.cohort.wording import listed
from pyclassifiability.models.training import Study

# Absolute for numbers up to 1, and relative above.
TOLERANCE = 1e-8


def stage_differences(
    study: Study, genes: Sequence[str], held_out: Ints, theirs: Mapping[str, list[float]]
) -> Iterator[tuple[str, str | None]]:
    """Each stage that the script ran, in order, with what differs or None."""
    training = study.training_set(np.delete(np.arange(len(study.poor)), held_out))
    rows = np.concatenate([training.rows, held_out])
    samples = [study.samples[row] for row in rows]
    variables = [variable.name for variable in study.variables]

    if "genes" in theirs:
        dlda = training.expression_model.scorer
        yield "genes", _choices(dlda.genes.tolist(), theirs["genes"], genes)
        new_scores = dlda.score(study.patients.expression[held_out])
        scores = np.concatenate([training.prevalidated_scores, new_scores])
        yield "DLDA classes", _by_patient(scores > 0, theirs["dlda_classes"], samples)
        yield "DLDA scores", _by_patient(scores, theirs["dlda_scores"], samples)
    if "stepwise_terms" in theirs:
        terms = [column.index for column in training.clinical_model.coding.columns]
        yield "stepwise terms", _choices(terms, theirs["stepwise_terms"], variables)
    if "routes" in theirs:
        router = [] if training.router.variable is None else [training.router.variable]
        yield "router", _choices(router, theirs["router"], variables)
        hard = training.router.hard(study.patients.clinical[rows])
        yield "routes", _by_patient(hard, theirs["routes"], samples)


def prediction_difference(saved: pd.DataFrame, rerun: pd.DataFrame) -> str | None:
    """The first difference between two tables of one fold's predictions."""
    pairs = saved.merge(rerun, "outer", ["sample", "model"], suffixes=("", "_r"), indicator=True)
    for row in pairs.to_dict("records"):
        place = f"sample {row['sample']!r}, model {row['model']}"
        if row["_merge"] != "both":
            return f"{place} is in only one of predictions.csv and the rerun"
        for column in ("truth", "prediction", "probability", "router", "route"):
            ours, theirs = row.get(column), row[f"{column}_r"]
            if not _same(ours, theirs):
                return f"{place}: {column} is {ours} in predictions.csv and {theirs} in R"
    return None


def _same(ours: object, theirs: object) -> bool:
    try:
        return ours == theirs or abs(float(str(ours)) - float(str(theirs))) <= TOLERANCE
    except ValueError:
        return False


def _choices(ours: list[int], counted_from_1: list[float], names: Sequence[str]) -> str | None:
    theirs = [int(position) - 1 for position in counted_from_1]
    if set(ours) == set(theirs):
        return None
    here, there = (
        listed([names[i] for i in first if i not in second]) or "nothing"
        for first, second in ((ours, set(theirs)), (theirs, set(ours)))
    )
    return f"only pyclassifiability chose {here}; only R chose {there}"


def _by_patient(ours: np.ndarray, theirs: list[float], samples: Sequence[str]) -> str | None:
    differs = np.abs(ours - np.array(theirs)) > TOLERANCE * np.maximum(1, np.abs(theirs))
    if not differs.any():
        return None
    i = int(differs.argmax())
    return f"sample {samples[i]!r} has {float(ours[i]):.10g} here and {theirs[i]:.10g} in R"
