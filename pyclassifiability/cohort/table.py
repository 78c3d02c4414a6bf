"""A data frame that knows where its cells came from, so that messages can point at them."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.cohort.cells import (
    Mark,
    as_text,
    is_missing,
    level_key,
    name_key,
    read_number,
)
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    """A frame and its origin.

    Attributes
    ----------
    source
        The file's name, or a phrase that stands for it.
    rows
        Each row's number in the file, counted from 1, where that is known.
    decimal
        The file's decimal mark, or None if the file does not settle it.
    notes
        What was done to the file to make it a table.
    normalisation_factors
        For read counts, the factor by which the file scales each sample's library size, by its id.
    value_labels
        For each column of codes that the file labels, the label of each code.
    """

    frame: pd.DataFrame
    source: str = "the clinical table"
    rows: Ints | None = None
    decimal: Mark | None = "."
    notes: tuple[str, ...] = ()
    normalisation_factors: Mapping[str, float] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Ints | Bools) -> Self:
        numbers = None if self.rows is None else self.rows[rows]
        return replace(self, frame=self.frame.iloc[rows], rows=numbers)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def matches(self, name: str) -> list[int]:
        """The columns of this name or, failing any, of this name in another case or spacing."""
        columns = self.frame.columns
        if columns.is_unique and name in columns and isinstance(at := columns.get_loc(name), int):
            return [at]
        names = [str(column) for column in columns]
        exact = [i for i, column in enumerate(names) if column == name]
        return exact or [i for i, column in enumerate(names) if name_key(column) == name_key(name)]

    def position(self, name: str) -> int:
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {len(found)} columns named {name!r} "
                f"(columns {', '.join(str(i + 1) for i in found)}). Rename all but one."
            )
        if not found:
            names = [str(column) for column in self.frame.columns]
            close = difflib.get_close_matches(name, names, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InputError(
                f"{self.source} has no column {name!r}.{hint} Its columns are {listed(names, 40)}."
            )
        return found[0]

    def column(self, name: str) -> pd.Series:
        return self.frame.iloc[:, self.position(name)]

    def place(self, row: int, column: object) -> str:
        """Where a cell is: file, row and column."""
        label = repr(as_text(self.frame.index[row]))
        if self.rows is None:
            where = f"row {label}"
        elif pd.api.types.is_integer_dtype(self.frame.index):
            where = f"row {self.rows[row]}"
        else:
            where = f"row {self.rows[row]} ({label})"
        return f"{self.source}, {where}, column {str(column)!r}"

    def coded(self, column: pd.Series) -> pd.Series:
        """The column with the file's own codes in place of any value labels."""
        labels = self.value_labels.get(str(column.name), {})
        codes = {level_key(label): code for code, label in labels.items()}
        if not codes or len(codes) < len(labels) or column.dtype != "category":
            return column
        return column.astype(object).map(lambda cell: codes.get(level_key(as_text(cell)), cell))

    def numbers(self, column: pd.Series, remedy: str = "") -> Floats:
        """A column as finite numbers, NaN where missing. Any other cell is an error."""
        column = self.coded(column)
        if pd.api.types.is_any_real_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
            values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            codes, texts = distinct_texts(column)
            values = self._read_numbers(texts, codes, column.name, remedy)[codes]
        infinite = np.isinf(values)
        if infinite.any():
            raise self.infinite_error(int(infinite.argmax()), column.name)
        return values

    def infinite_error(self, row: int, column: object) -> InputError:
        return InputError(
            f"{self.place(row, column)}: the value is infinite, as the log of zero is. "
            "Add an offset before taking logs, or leave the cell empty."
        )

    def _read_numbers(self, texts: list[str], codes: Ints, column: object, remedy: str) -> Floats:
        def error(index: int, problem: str) -> InputError:
            place = self.place(int((codes == index).argmax()), column)
            return InputError(f"{place}: {listed([texts[index]])} {problem}")

        def read(mark: Mark) -> list[float | None]:
            return [np.nan if is_missing(text) else read_number(text, mark) for text in texts]

        usual = read(self.decimal or ".")
        if self.decimal and None not in usual:
            return np.array(usual, dtype=np.float64)
        other = read("." if self.decimal == "," else ",")
        if None in usual and None in other:
            pairs = enumerate(zip(usual, other, strict=True))
            words = [i for i, pair in pairs if pair == (None, None)]
            if words:
                raise error(words[0], f"is not a number. Correct it or leave it empty{remedy}.")
            rarer = min(usual, other, key=lambda values: values.count(None))
            raise error(rarer.index(None), "has another decimal mark than its column. Use one.")
        if None in usual or None in other:
            return np.array(other if None in usual else usual, dtype=np.float64)
        values = np.array(usual, dtype=np.float64)
        differs = (values != np.array(other)) & ~np.isnan(values)
        if differs.any():
            raise error(
                int(differs.argmax()),
                "could be a decimal or thousands. Give --decimal point or --decimal comma.",
            )
        return values


def as_table(data: pd.DataFrame | Table, source: str = "the clinical table") -> Table:
    if isinstance(data, Table):
        return data
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame as {source}, not {type(data).__name__}.")
    return Table(data, source)


def distinct_texts(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's index into the column's distinct texts, and those texts."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes.astype(np.int64), [as_text(value) for value in values.tolist()]
