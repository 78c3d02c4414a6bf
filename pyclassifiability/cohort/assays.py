"""The values in an expression table, apart from its ids and annotation."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.cells import name_key
from pyclassifiability.cohort.ids import (
    INDEX,
    TOTALS,
    as_ids,
    ids_at,
    is_row_counter,
    repeats,
    without_totals,
)
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError

_BLOCK = 512
_DATE = r"(\d{1,2}-(Feb|Mar|Sep|Oct|Nov|Dec)|\d{4}-\d\d-\d\d).*"
_NUMERIC_ANNOTATIONS = frozenset(
    [
        "entrezgeneid",
        "entrezid",
        "entrez",
        "geneid",
        "description",
        "length",
        "start",
        "end",
        "chr",
        "chromosome",
    ]
)


@dataclass(frozen=True, eq=False)
class Assays:
    """The expression values of a clinical table's samples, as they stand in the file.

    Attributes
    ----------
    table
        The part of the expression table that holds values, with ids on both axes.
    by_column
        Whether samples are its columns.
    positions
        For each sample that has expression, its position on the samples' axis.
    """

    table: Table
    by_column: bool
    genes: tuple[str, ...]
    positions: dict[str, int]

    def values(self, samples: list[str]) -> Floats:
        """A new matrix of these samples by genes, with NaN for gaps."""
        chosen = np.array([self.positions[sample] for sample in samples], dtype=np.int64)
        frame, matrix = self.table.frame, np.empty((len(chosen), len(self.genes)))
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
            whole = frame.to_numpy().T if self.by_column else frame.to_numpy()
            # A block at a time, transposing stays in the cache and needs no third copy.
            for start in range(0, len(self.genes), _BLOCK):
                matrix[:, start : start + _BLOCK] = whole[chosen, start : start + _BLOCK]
            self._refuse_infinite(matrix, chosen)
        elif self.by_column:
            for i, position in enumerate(chosen):
                matrix[i] = self.table.numbers(frame.iloc[:, position])
        else:
            rows = self.table.take(chosen)
            for j, (_, column) in enumerate(rows.frame.items()):
                matrix[:, j] = rows.numbers(column)
        return matrix

    def normalisation_factors(self, samples: list[str]) -> Floats:
        """Each sample's factor on its library size; 1 unless the file gives one."""
        ids = self.table.frame.axes[self.by_column]
        factors = self.table.normalisation_factors
        return np.array([factors.get(ids[self.positions[sample]], 1.0) for sample in samples])

    def refuse_empty(self, values: Floats, samples: tuple[str, ...]) -> None:
        """A sample with no value at all would otherwise become a column of medians."""
        if empty := [s for s, row in zip(samples, values, strict=True) if np.isnan(row).all()]:
            raise InputError(
                f"{self.table.source} has no values for {listed(empty)}. Remove such samples."
            )

    def _refuse_infinite(self, matrix: Floats, chosen: Ints) -> None:
        for position, values in zip(chosen, matrix, strict=True):
            if np.isinf(values).any():
                gene = int(np.isinf(values).argmax())
                row, column = (gene, position) if self.by_column else (position, gene)
                raise self.table.infinite_error(row, self.table.frame.columns[column])


def read_assays(
    expression: Table,
    id_place: int | None,
    matched: dict[str, str],
    clinical: Table,
    options: CohortOptions,
) -> Assays:
    """Part an expression table's values from its ids and annotation.

    ``id_place`` is the column of sample ids, or None if they are the header. ``matched`` gives the
    expression table's spelling of each sample of ``clinical`` that it holds.
    """
    if id_place is None:
        table = genes_in_rows(expression, set(matched.values()), options)
    else:
        table = genes_in_columns(expression, id_place)
    sample_axis, gene_axis = table.frame.axes[::-1] if id_place is None else table.frame.axes
    where = {sample: j for j, sample in enumerate(sample_axis)}
    genes, notes = distinct_genes(gene_axis.tolist())
    if not genes:
        raise InputError(f"{expression.source} has no genes: it holds ids but no values.")
    positions = {ours: where[theirs] for ours, theirs in matched.items()}
    return Assays(table.noting(*notes), id_place is None, genes, positions)


def text_columns(table: Table) -> list[int]:
    numeric = {dtype: pd.api.types.is_numeric_dtype(dtype) for dtype in set(table.frame.dtypes)}
    return [j for j, dtype in enumerate(table.frame.dtypes) if not numeric[dtype]]


def genes_in_rows(expression: Table, samples: set[str], options: CohortOptions) -> Table:
    gene_column = options.gene_column
    names = as_ids(expression.frame.columns)
    text = set(text_columns(expression))
    annotations = [
        j
        for j, name in enumerate(names)
        if name not in samples and (j in text or name_key(name) in _NUMERIC_ANNOTATIONS)
    ]
    if gene_column is not None:
        place = expression.position(gene_column)
    else:
        places = [INDEX] if expression.rows is None else []
        places += annotations[:2]
        # Without any names, the genes are known by their row numbers.
        place = min(places, key=lambda j: is_row_counter(expression, j), default=INDEX)
    kept = sorted(set(range(len(names))) - {place, *annotations})
    table = _values_only(expression, place, kept)
    return without_totals(table, table.frame.index.tolist())


def genes_in_columns(expression: Table, id_place: int) -> Table:
    # A text column with some numbers in it is a gene with a bad cell, which is reported later.
    words = {
        j
        for j in text_columns(expression)
        if pd.to_numeric(expression.frame.iloc[:, j].astype(str).str.replace(",", "."), "coerce")
        .isna()
        .all()
    }
    counter = {0} if is_row_counter(expression, 0) else set()
    names = as_ids(expression.frame.columns)
    totals = {j for j, name in enumerate(names) if name.casefold() in TOTALS}
    kept = sorted(set(range(len(names))) - {id_place, *words, *counter, *totals})
    return _values_only(expression, id_place, kept)


def _values_only(expression: Table, label_place: int, kept: list[int]) -> Table:
    """The kept columns, with the labels as their index."""
    names = as_ids(expression.frame.columns)
    # A slice shares memory with the table, where a list would copy it.
    adjacent = kept and kept[-1] - kept[0] + 1 == len(kept)
    frame = expression.frame.iloc[:, slice(kept[0], kept[-1] + 1) if adjacent else kept]
    frame.index = pd.Index(ids_at(expression, label_place), dtype=object)
    frame.columns = pd.Index([names[j] for j in kept], dtype=object)
    table = replace(expression, frame=frame)
    if aside := [names[j] for j in sorted(set(range(len(names))) - {label_place, *kept})]:
        return table.noting(f"Annotation columns of {table.source} set aside: {listed(aside)}.")
    return table


def distinct_genes(names: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """Gene names, with each repeat numbered so that its row stays apart."""
    names = [name or "unnamed" for name in names]
    notes = []
    if repeated := repeats(names):
        notes.append(
            f"Repeated gene ids, kept apart as NAME (1), NAME (2) in the file's order: "
            f"{listed(repeated)}."
        )
        seen, taken = Counter(dict.fromkeys(repeated, 0)), set(names)
        for i, name in enumerate(names):
            if name in seen:
                while names[i] in taken:
                    seen[name] += 1
                    names[i] = f"{name} ({seen[name]})"
    if dates := pd.Series(names, dtype="string")[lambda s: s.str.fullmatch(_DATE, False)].tolist():
        notes.append(f"Gene ids that a spreadsheet has turned into dates: {listed(dates)}.")
    return tuple(names), notes
