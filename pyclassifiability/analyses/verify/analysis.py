"""``verify``: a finished comparison against the plain R script, or against other code."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal

import numpy as np
import pandas as pd

from pyclassifiability.analyses.compare.tables import prediction_table
from pyclassifiability.analyses.verify.plain_script import run_script
from pyclassifiability.analyses.verify.saved_run import SavedRun, read_predictions
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError
from pyclassifiability.evaluation import Plan, evaluate
from pyclassifiability.learners.model import variables_read
from pyclassifiability.learners.routing import MultiStep
from pyclassifiability.options import checked, declared
from pyclassifiability.resampling.fold_tables import FOLD_COLUMNS
from pyclassifiability.resampling.splits import Split
from pyclassifiability.resampling.workers import Execution, Workers

_KEY = [*FOLD_COLUMNS, "model"]

# Absolute for numbers up to 1, and relative above.
TOLERANCE = 1e-8


@dataclass
class Tally:
    """Agreements by stage, and the first divergence met."""

    agreeing: dict[str, int] = field(default_factory=dict)
    checked: dict[str, int] = field(default_factory=dict)
    first_divergence: str | None = None

    def count(self, stage: str, agreeing: int, checked: int, divergence: str | None) -> None:
        self.agreeing[stage] = self.agreeing.get(stage, 0) + agreeing
        self.checked[stage] = self.checked.get(stage, 0) + checked
        self.first_divergence = self.first_divergence or divergence

    def table(self, unit: str) -> pd.DataFrame:
        rows = [(stage, self.agreeing[stage], self.checked[stage], unit) for stage in self.checked]
        return pd.DataFrame(rows, columns=["stage", "agreeing", "checked", "unit"])


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """Agreement between a comparison and another implementation.

    Attributes
    ----------
    subject
        What was set against what.
    stages
        ``stage, agreeing, checked, unit``.
    first_divergence
        Where the two first part, or None.
    unchecked
        Each model that could not be checked, with the reason.
    """

    subject: str
    stages: pd.DataFrame
    first_divergence: str | None
    unchecked: dict[str, str]

    @property
    def agrees(self) -> bool:
        return self.first_divergence is None

    def summary(self) -> str:
        counts = [
            f"  {stage:28}{agreeing:>7,} of {checked:,} {unit} agree"
            for stage, agreeing, checked, unit in self.stages.itertuples(index=False)
        ]
        skipped = [f"Not checked: {model}, as {why}." for model, why in self.unchecked.items()]
        verdict = "No difference." if self.agrees else f"First divergence: {self.first_divergence}"
        return "\n".join([self.subject, *counts, *skipped, verdict])

    __repr__ = summary


def verify(
    directory: str | PathLike[str],
    *,
    folds: int | Literal["all"] | None = None,
    against: str | PathLike[str] | None = None,
) -> Verification:
    """Check a saved comparison.

    Parameters
    ----------
    directory
        Where the comparison was saved.
    folds
        How many folds (by default 10), spread evenly through the run, the plain R script reruns. It
        runs in an ``Rscript`` process, and is this package's code, not the paper's authors'.
    against
        Instead, a table of ``repeat, fold, sample, model, prediction`` that other code made on
        the same folds.

    Examples
    --------
    >>> pc.compare(pc.simulate(genes=50), models=["clinical"], k=2, repeats=1, jobs=1).save("run")
    >>> pc.verify("run").agrees
    True
    """
    run = SavedRun.read(directory)
    if against is not None:
        if folds is not None:
            raise InputError("With --against, every fold in that file is checked. Leave out folds.")
        return _against_file(run, against)
    if not (folds in (None, "all") or (isinstance(folds, int | np.integer) and folds > 0)):
        raise InputError(f"The folds to rerun must be 1 or more, or all; not {folds!r}.")
    return _against_script(run, folds or 10)


def _against_script(run: SavedRun, count: int | Literal["all"]) -> Verification:
    models, saved = run.scripted_models(), run.predictions()
    keys = run.splits.keys()
    total = len(keys)
    if count != "all" and count < total:
        keys = [keys[i] for i in np.linspace(0, total - 1, count).round().astype(int)]
    altered = _first_altered(run, saved) if run.edited_files() else None
    chosen = run.splits.only(keys)
    answers = run_script(run.study, run.genes, chosen, models, run.switches)

    tally = Tally()
    predictions = saved[saved["model"].isin(models)], answers.predictions
    for split in chosen:
        key = chosen.repeat_numbers[split.repeat], (fold := split.fold)
        ours, theirs = (table[table["repeat"] == key[0]] for table in predictions)
        ours, theirs = ours[ours["fold"] == fold], theirs[theirs["fold"] == fold]
        for stage, difference in (
            *stage_differences(run, split, answers.stages[key]),
            ("predictions", prediction_difference(ours, theirs)),
        ):
            divergence = difference and f"repeat {key[0]}, fold {fold}, {stage}: {difference}."
            tally.count(stage, difference is None, 1, divergence)
    subject = f"{run.directory} against the plain R script, on {len(keys)} of {total:,} folds"
    divergence = tally.first_divergence or altered or run.edited_option()
    return Verification(subject, tally.table("folds"), divergence, run.unchecked)


def _first_altered(run: SavedRun, saved: pd.DataFrame) -> str | None:
    """An edit may lie outside the folds that R reruns, so refit them all the fast way."""
    plan, models = Plan(run.study, run.learners), tuple(run.learners)
    with Workers(plan, Execution(), None) as workers:
        refitted = prediction_table(plan, evaluate(workers, models, run.splits, "folds"))
    saved = saved[saved["model"].isin(models)]
    pairs = saved.merge(refitted.astype(object), "outer", _KEY, suffixes=("", "_refit"))
    same = pd.Series(True, pairs.index)
    for column in ("truth", "prediction", "probability"):
        ours, refit = (
            pd.to_numeric(pairs[c], errors="coerce") for c in (column, f"{column}_refit")
        )
        same &= (ours - refit).abs() <= TOLERANCE
    for column in ("router", "route"):
        same &= pairs[column] == pairs[f"{column}_refit"].fillna("")
    if same.all():
        return None
    return (
        f"{_place(pairs[~same].iloc[0])}, predictions: the saved row is not what the models give; "
        f"{listed(run.edited_files())} changed after the run."
    )


def _against_file(run: SavedRun, path: str | PathLike[str]) -> Verification:
    theirs = read_predictions(path, run.study.samples)[[*_KEY, "prediction"]]
    pairs = theirs.merge(run.predictions(), "left", _KEY, suffixes=("_theirs", ""))
    strangers = pairs[pairs["prediction"].isna()]
    if len(strangers):
        raise InputError(
            f"{path} has {len(strangers):,} rows that the comparison lacks, the first for "
            f"{_place(strangers.iloc[0])}. Use the folds of folds.csv, and the model names "
            f"{', '.join(run.models)}."
        )
    tally, held_out = Tally(), np.count_nonzero(run.splits.folds)
    unchecked = {}
    for model in run.models:
        rows = pairs[pairs["model"] == model].sort_values(["repeat", "fold"], kind="stable")
        differing, divergence = rows[rows["prediction"] != rows["prediction_theirs"]], None
        if len(differing):
            row = differing.iloc[0]
            divergence = (
                f"{_place(row)}: {row['prediction']:.0f} here and "
                f"{row['prediction_theirs']:.0f} in {path}."
            )
        if len(rows):
            tally.count(model, len(rows) - len(differing), len(rows), divergence)
        if missing := held_out - len(rows):
            unchecked[model] = f"the file lacks {missing:,} of its {held_out:,} predictions"
    subject = f"{run.directory} against {path}"
    return Verification(subject, tally.table("predictions"), tally.first_divergence, unchecked)


def _place(row: pd.Series) -> str:
    return (
        f"repeat {row['repeat']}, fold {row['fold']}, sample {row['sample']!r}, "
        f"model {row['model']}"
    )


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
