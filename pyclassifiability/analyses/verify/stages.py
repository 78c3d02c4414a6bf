"""One fold's stages in this package, set beside the plain script's."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pyclassifiability.analyses.verify.saved_run import SavedRun
from pyclassifiability.cohort.wording import listed
from pyclassifiability.learners.model import variables_read
from pyclassifiability.learners.routing import MultiStep
from pyclassifiability.options import checked, declared
from pyclassifiability.resampling.splits import Split

# Absolute for numbers up to 1, and relative above.
TOLERANCE = 1e-8


def stage_differences(
    run: SavedRun, split: Split, theirs: Mapping[str, list[float]]
) -> Iterator[tuple[str, str | None]]:
    """Yield each stage that the script ran, in order, with what differs or None."""
    study, training = run.study, run.study.training_set(split.train)
    patients = study.patients.take(np.r_[split.train, split.test])
    samples = [study.samples[row] for row in patients.rows]
    variables = [variable.name for variable in study.variables]
    # The multi-step model has every stage in it.
    multistep = checked(MultiStep, {name: run.switches.get(name) for name in declared(MultiStep)})
    if "genes" in theirs:
        dlda, prevalidated = training.prevalidated(multistep.easy.genes)
        yield "genes", _choices(dlda.genes.tolist(), theirs["genes"], run.genes)
        scores = np.concatenate([prevalidated, dlda.of(study.patients.take(split.test))])
        yield "DLDA classes", _by_patient(scores > 0, theirs["dlda_classes"], samples)
        yield "DLDA scores", _by_patient(scores, theirs["dlda_scores"], samples)
    if "stepwise_terms" in theirs:
        kept = variables_read(training.fitted(multistep.hard).terms)
        yield "stepwise terms", _choices(kept, theirs["stepwise_terms"], variables)
    if "routes" in theirs:
        router = multistep.router(training)
        yield "router", _choices(variables_read(router.terms), theirs["router"], variables)
        yield "routes", _by_patient(router.hard(patients), theirs["routes"], samples)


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
