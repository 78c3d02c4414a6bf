"""``verify``: a finished comparison against the plain R script, or against other code."""

from os import PathLike
from typing import Literal

import numpy as np
import pandas as pd

from pyclassifiability.analyses.compare.cross_validation import cross_validate
from pyclassifiability.analyses.compare.tables import prediction_table
from pyclassifiability.analyses.verify.findings import Tally, Verification
from pyclassifiability.analyses.verify.plain_script import run_script
from pyclassifiability.analyses.verify.saved_run import SavedRun, read_predictions
from pyclassifiability.analyses.verify.stages import (
    TOLERANCE,
    prediction_difference,
    stage_differences,
)
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError
from pyclassifiability.models.settings import require_count
from pyclassifiability.resampling.fold_tables import FOLD_COLUMNS
from pyclassifiability.resampling.workers import Execution, Workers

_KEY = [*FOLD_COLUMNS, "model"]


def verify(
    directory: str | PathLike[str],
    *,
    folds: int | Literal["all"] = 10,
    against: str | PathLike[str] | None = None,
) -> Verification:
    """Check a saved comparison.

    Parameters
    ----------
    directory
        Where the comparison was saved.
    folds
        How many folds, spread evenly through the run, the plain R script reruns. It runs in an
        ``Rscript`` process of its own, and is this package's code, not the paper's authors'.
    against
        Instead, a table of ``repeat, fold, sample, model, prediction`` that other code made on
        the same folds.
    """
    run = SavedRun.read(directory)
    if against is not None:
        return _against_file(run, against)
    if folds != "all":
        require_count("folds", folds, least=1)
    return _against_script(run, folds)


def _against_script(run: SavedRun, count: int | Literal["all"]) -> Verification:
    models, saved = run.scripted_models(), run.predictions()
    keys = [(repeat, fold) for repeat, fold, _ in run.folds]
    total = len(keys)
    if count != "all" and count < total:
        keys = [keys[i] for i in np.linspace(0, total - 1, count).round().astype(int)]
    altered = _first_altered(run, saved) if run.edited_files() else None
    chosen = run.folds.only(keys)
    answers = run_script(run.study, run.genes, chosen, models)

    tally = Tally()
    predictions = saved[saved["model"].isin(models)], answers.predictions
    for repeat, fold, held_out in chosen:
        key = chosen.repeat_numbers[repeat], fold
        ours, theirs = (table[table["repeat"] == key[0]] for table in predictions)
        ours, theirs = ours[ours["fold"] == fold], theirs[theirs["fold"] == fold]
        for stage, difference in (
            *stage_differences(run.study, run.genes, held_out, answers.stages[key]),
            ("predictions", prediction_difference(ours, theirs)),
        ):
            divergence = difference and f"repeat {key[0]}, fold {fold}, {stage}: {difference}."
            tally.count(stage, difference is None, 1, divergence)
    subject = f"{run.directory} against the plain R script, on {len(keys)} of {total:,} folds"
    divergence = tally.first_divergence or altered or run.edited_option()
    return Verification(subject, tally.table("folds"), divergence, run.unchecked)


def _first_altered(run: SavedRun, saved: pd.DataFrame) -> str | None:
    """An edit may lie outside the folds that R reruns, so refit them all the fast way."""
    models = run.refittable_models()
    with Workers(run.study, Execution(), None) as workers:
        refitted = prediction_table(run.study, cross_validate(workers, models, run.folds, "folds"))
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
    tally, held_out = Tally(), np.count_nonzero(run.folds.assignment)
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
