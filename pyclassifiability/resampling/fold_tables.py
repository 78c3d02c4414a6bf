"""Folds as a table of ``repeat, fold, sample``: the held-out patients, counted from 1."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Ints
from pyclassifiability.cohort.ids import as_ids, match_ids
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError
from pyclassifiability.resampling.folds import Folds

FOLD_COLUMNS = ["repeat", "fold", "sample"]


def held_out_cells(folds: Folds) -> tuple[Ints, Ints]:
    """The repeat positions and patient rows of the table's lines, in its order."""
    repeats, rows = np.nonzero(folds.assignment)
    order = np.lexsort((rows, folds.assignment[repeats, rows], repeats))
    return repeats[order], rows[order]


def folds_to_table(folds: Folds, samples: Sequence[str]) -> pd.DataFrame:
    repeats, rows = held_out_cells(folds)
    return pd.DataFrame(
        {
            "repeat": np.asarray(folds.repeat_numbers)[repeats],
            "fold": folds.assignment[repeats, rows],
            "sample": np.asarray(samples, dtype=object)[rows],
        }
    )


def folds_from_table(table: pd.DataFrame, samples: Sequence[str], source: str) -> Folds:
    """A repeat may leave patients out of all its folds, but may hold none out twice."""
    table = keyed_by_fold(table, samples, source)
    rows = pd.Index(samples).get_indexer(pd.Index(table["sample"]))
    twice = table[table.duplicated(["repeat", "sample"])]
    if len(twice):
        repeat, sample = twice["repeat"].iloc[0], twice["sample"].iloc[0]
        raise InputError(f"{source} holds out {sample!r} twice in repeat {repeat}. Keep one row.")
    numbers, repeats = np.unique(table["repeat"], return_inverse=True)
    assignment = np.zeros((len(numbers), len(samples)), dtype=np.int64)
    assignment[repeats, rows] = table["fold"]
    return Folds(assignment, numbers.tolist(), "given folds")


def keyed_by_fold(
    table: pd.DataFrame, samples: Sequence[str], source: str, further: Sequence[str] = ()
) -> pd.DataFrame:
    """The table with its keys checked and typed, and with ids spelt as the cohort spells them."""
    table = table.rename(columns=lambda name: str(name).strip().lower())
    needed = [*FOLD_COLUMNS, *further]
    if table.empty or not set(needed) <= set(table.columns):
        raise InputError(
            f"{source} needs rows under the columns {', '.join(needed)}; "
            f"it has {len(table)} under {', '.join(table.columns)}."
        )
    for column in ("repeat", "fold"):
        numbers = pd.to_numeric(table[column], errors="coerce")
        invalid = ~(numbers.between(1, 2**31) & (numbers % 1 == 0))
        if invalid.any():
            raise InputError(
                f"{source}: {column} is {table[column][invalid].iloc[0]!r} for sample "
                f"{table['sample'][invalid].iloc[0]!r}. Use whole numbers, counted from 1."
            )
        table[column] = numbers.astype(np.int64)
    codes, distinct = pd.factorize(table["sample"], use_na_sentinel=False)
    ids = as_ids(distinct.tolist())
    matched = match_ids(ids, samples)
    if strangers := [sample for i, sample in enumerate(ids) if i not in matched]:
        raise InputError(
            f"{source} names samples that are not among the analysed patients: "
            f"{listed(strangers)}. Remove them; 'describe' shows who is set aside."
        )
    spelt = np.array([samples[matched[i]] for i in range(len(ids))], dtype=object)
    return table.assign(sample=spelt[codes])
