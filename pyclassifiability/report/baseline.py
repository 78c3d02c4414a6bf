"""The table of patients' characteristics. It holds counts and quartiles, and no one's own row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.encoding import is_factor
from pyclassifiability.report.cells import measured, share

# A number with no more values than this, such as a grade, is clearer as counts.
_FEW_VALUES = 4


@dataclass(frozen=True)
class Row:
    """A variable or one of its levels, with a summary and its spread for each group."""

    label: str
    cells: list[tuple[str, str]]
    is_level: bool = False
    missing: int | None = None


@dataclass(frozen=True)
class Baseline:
    """The size of each group of patients, and the rows that describe them."""

    groups: dict[str, int]
    rows: list[Row]


def baseline(cohort: Cohort) -> Baseline:
    groups, options = {"All": np.ones(len(cohort), dtype=bool)}, cohort.options
    columns = {str(name): column for name, column in cohort.clinical.items()}
    if (marker := cohort.marker_variable) is not None:
        values = pd.Series(cohort.marker)
        if marker.levels is not None:
            values = values.map(dict(enumerate(marker.levels))).astype("category")
        columns[marker.name] = values
    if cohort.outcome.time is None:
        groups |= {"Poor": cohort.outcome.poor, "Good": ~cohort.outcome.poor}
    else:
        time = options.time if options.start_date is None else f"Days from {options.start_date}"
        columns[f"{time}, to event or censoring"] = pd.Series(cohort.outcome.time)
    missing = dict(zip(cohort.baseline["variable"], cohort.baseline["missing"], strict=True))
    rows = []
    for name, column in columns.items():
        if is_factor(column) or column.nunique() <= _FEW_VALUES:
            rows.append(Row(name, [("", "")] * len(groups), missing=missing.get(name)))
            for level in column.drop_duplicates().sort_values():
                cells = [_count(column[members] == level) for members in groups.values()]
                label = level if isinstance(level, str) else f"{level:g}"
                rows.append(Row(label, cells, is_level=True))
        else:
            cells = [_quartiles(column, members) for members in groups.values()]
            rows.append(Row(name, cells, missing=missing.get(name)))
    return Baseline({name: int(members.sum()) for name, members in groups.items()}, rows)


def _count(matches: pd.Series) -> tuple[str, str]:
    return f"{matches.sum():,}", share(matches.mean())


def _quartiles(column: pd.Series, members: Bools) -> tuple[str, str]:
    low, median, high = map(measured, np.quantile(column[members], [0.25, 0.5, 0.75]))
    return median, f"{low} to {high}"
