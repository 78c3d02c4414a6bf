"""A cohort in words and small tables."""

from collections.abc import Sequence

import pandas as pd

from pyclassifiability.cohort.encoding import as_factor, is_factor, typed_column
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted
from pyclassifiability.errors import InputError

_LEVELS_SHOWN = 8


def baseline_table(eligible: pd.DataFrame, analysed: pd.DataFrame) -> pd.DataFrame:
    """Each variable's type and values in the analysed patients, and its gaps before exclusion."""
    rows = [
        (
            name,
            "factor" if is_factor(column) else "number",
            _values(analysed.get(name, column)),
            int(column.isna().sum()),
            name in analysed,
        )
        for name, column in eligible.items()
    ]
    return pd.DataFrame(rows, columns=["variable", "type", "levels", "missing", "used"])


def _values(column: pd.Series) -> str:
    if column.isna().all():
        return ""
    if not is_factor(column):
        return f"median {column.median():.6g}, from {column.min():.6g} to {column.max():.6g}"
    counts = column.value_counts(sort=False)
    return ", ".join(f"{level} ({count})" for level, count in counts[counts > 0].items())


def flow_lines(flow: pd.DataFrame) -> list[str]:
    return _aligned(
        [
            (f"{remaining:>6}", f"after excluding {excluded}: {step}" if i else step)
            for i, (step, excluded, remaining) in enumerate(flow.itertuples(index=False))
        ]
    )


def baseline_lines(baseline: pd.DataFrame) -> list[str]:
    return _aligned(
        [
            (name, kind, f"{missing} missing", levels if used else "dropped")
            for name, kind, levels, missing, used in baseline.itertuples(index=False)
        ]
    )


def list_columns(table: Table) -> str:
    """Every column of a clinical table, to choose variables from."""
    rows = []
    for name, column in table.frame.items():
        try:
            typed = typed_column(Table(column.to_frame(), decimal=table.decimal), str(name))
        except InputError:
            typed = as_factor(column)
        many = is_factor(typed) and typed.nunique() > _LEVELS_SHOWN
        kind = "text" if many else "factor" if is_factor(typed) else "number"
        values = f"{typed.nunique()} different values" if many else _values(typed)[:100]
        rows.append((str(name), kind, f"{typed.isna().sum()} missing", values))
    heading = f"{table.source} has {counted(len(table), 'row')} and these columns:"
    return "\n".join([heading, *_aligned(rows)])


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
