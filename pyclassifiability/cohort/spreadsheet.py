"""CSV files that a spreadsheet opens without running any text as a formula."""

import os
import re

import pandas as pd

# A sign alone and a signed number are not formulas. Text that looks already escaped is escaped
# again, so that reading back is exact.
_FORMULA = re.compile(r"'*\s*(?![+-](?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)?\Z)[=+\-@]")


def escape(cell: object) -> object:
    """Put an apostrophe before text that would start a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a frame, without its index, as UTF-8 CSV that `read_table` reads back exactly."""
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        texts = () if pd.api.types.is_numeric_dtype(column) else column.unique()
        if any(escape(cell) is not cell for cell in texts):
            safe.isetitem(position, pd.array(list(map(escape, column)), dtype=object))
    header = [str(escape(name)) for name in frame.columns]
    safe.to_csv(path, index=False, header=header, lineterminator="\n")
