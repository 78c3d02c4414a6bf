"""The values in an expression table, apart from its ids and annotation."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort import non_genes
from pyclassifiability.cohort.cells import name_key
from pyclassifiability.cohort.ids import INDEX, as_ids, ids_at, is_row_counter, repeats
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import WARNING, counted, listed
from pyclassifiability.errors import InputError

_BLOCK = 512
_LISTED = 20
_DATE = r"(\d{1,2}-(Feb|Mar|Sep|Oct|Nov|Dec)|\d{4}-\d\d-\d\d).*"
_NUMERIC_IDS = ("entrezgeneid", "entrezid", "entrez", "geneid")
_NEVER_IDS = ("description", "length", "start", "end", "chr", "chromosome", "strand")
_CLASS_COLUMNS = ("codeclass", "classname")  # NanoString's, in RCC files and from nSolver.
_DISTINCT_SHARE = 0.9  # Gene symbols repeat now and then, and still tell rows apart.


@dataclass(frozen=True, eq=False)
class Assays:
    """The expression values of a clinical table's samples, as they stand in the file.

    Attributes
    ----------
    table
        The part of the expression table that holds values, with ids on both axes.
    by_column
        Whether samples are its columns.
    labels
        A distinct name for everything on the genes' axis, be it a gene or not.
    places
        The positions on that axis of the genes.
    positions
        For each sample that has expression, its position on the samples' axis.
    """

    table: Table
    by_column: bool
    labels: tuple[str, ...]
    places: Ints
    positions: dict[str, int]

    @cached_property
    def genes(self) -> tuple[str, ...]:
        return tuple(self.labels[j] for j in self.places.tolist())

    def including(self, names: Collection[str]) -> Self:
        """The same assays with these names as genes, though they were set aside."""
        wanted = set(names)
        places = [j for j, label in enumerate(self.labels) if label in wanted]
        return replace(self, places=np.union1d(self.places, np.array(places, dtype=np.int64)))

    def values(self, samples: list[str]) -> Floats:
        """A new matrix of these samples by genes, with NaN for gaps."""
        chosen = np.array([self.positions[sample] for sample in samples], dtype=np.int64)
        frame, matrix = self.table.frame, np.empty((len(chosen), len(self.places)))
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
            whole = frame.to_numpy().T if self.by_column else frame.to_numpy()
            # A block at a time, transposing stays in the cache and needs no third copy.
            for start in range(0, len(self.places), _BLOCK):
                block = whole[:, _as_slice(self.places[start : start + _BLOCK])][chosen]
                if np.isinf(block).any():
                    sample, gene = np.argwhere(np.isinf(block))[0]
                    raise self._infinite_error(chosen[sample], self.places[start + gene])
                matrix[:, start : start + _BLOCK] = block
        elif self.by_column:
            rows = self.table.take(self.places)
            for i, position in enumerate(chosen):
                matrix[i] = rows.numbers(rows.frame.iloc[:, position])
        else:
            rows = self.table.take(chosen)
            for j, (_, column) in enumerate(rows.frame.iloc[:, self.places].items()):
                matrix[:, j] = rows.numbers(column)
        return matrix

    def cells(self, place: int, samples: list[str]) -> list[object]:
        """What these samples have at one position on the genes' axis, numbers or not."""
        frame = self.table.frame
        line = frame.iloc[place] if self.by_column else frame.iloc[:, place]
        return list(line.iloc[[self.positions[sample] for sample in samples]])

    def normalisation_factors(self, samples: list[str]) -> Floats:
        """Each sample's factor on its library size; 1 unless the file gives one."""
        ids = self.table.frame.axes[self.by_column]
        factors = self.table.normalisation_factors
        return np.array([factors.get(ids[self.positions[sample]], 1.0) for sample in samples])

    def _infinite_error(self, position: int, place: int) -> InputError:
        row, column = (place, position) if self.by_column else (position, place)
        return self.table.infinite_error(row, self.table.frame.columns[column])


def read_assays(
    expression: Table,
    id_place: int | None,
    matched: dict[str, str],
    clinical: Table,
    options: CohortOptions,
) -> Assays:
    """Part an expression table's genes from its ids, its annotation and all that is no gene.

    ``id_place`` is the column of sample ids, or None if they are the header. ``matched`` gives the
    expression table's spelling of each sample of ``clinical`` that it holds.
    """
    if id_place is None:
        table = genes_in_rows(expression, set(matched.values()), options)
    else:
        table = genes_in_columns(expression, id_place)
    sample_axis, gene_axis = table.frame.axes[::-1] if id_place is None else table.frame.axes
    where = {sample: j for j, sample in enumerate(sample_axis)}
    positions = {ours: where[theirs] for ours, theirs in matched.items()}
    names = gene_axis.tolist()
    labels, notes = distinct_genes(names)
    assays = Assays(table, id_place is None, labels, np.arange(len(names)), positions)

    classes = _probe_classes(expression) if assays.by_column else []
    clinical_data = non_genes.clinical_data(names, assays.cells, clinical, positions, options)
    aside = {
        "Summary rows of {} skipped": non_genes.summaries(names),
        "Control probes of {} set aside": non_genes.controls(names, classes),
        "Clinical data in {} not used as genes": clinical_data,
    }
    is_gene = np.ones(len(names), dtype=bool)
    for kind, places in aside.items():
        if places:
            is_gene[list(places)] = False
            found = listed((names[j] for j in sorted(places)), _LISTED)
            notes.append(f"{kind.format(table.source)}: {found}.")
    if not is_gene.any():
        raise InputError(
            " ".join([f"{table.source} has no genes, only ids or other data.", *notes])
        )
    assays = replace(assays, places=np.flatnonzero(is_gene))
    if clinical_data and non_genes.holds_genes(clinical, names):
        notes.append(
            f"{WARNING}{table.source} holds clinical data beside the genes. The genes were taken "
            f"to be {counted(len(assays.genes), 'column')}, from {assays.genes[0]!r} to "
            f"{assays.genes[-1]!r}. If any of those is not a gene, give the genes as a table of "
            "their own."
        )
    return replace(assays, table=table.noting(*notes))


def text_columns(table: Table) -> list[int]:
    numeric = {dtype: pd.api.types.is_numeric_dtype(dtype) for dtype in set(table.frame.dtypes)}
    return [j for j, dtype in enumerate(table.frame.dtypes) if not numeric[dtype]]


def genes_in_rows(expression: Table, samples: set[str], options: CohortOptions) -> Table:
    names = as_ids(expression.frame.columns)
    text = set(text_columns(expression))
    annotations = [
        j
        for j, name in enumerate(names)
        if name not in samples and (j in text or name_key(name) in (*_NUMERIC_IDS, *_NEVER_IDS))
    ]
    if options.gene_column is None:
        place = _gene_id_place(expression, annotations)
    else:
        place = expression.position(options.gene_column)
    kept = sorted(set(range(len(names))) - {place, *annotations})
    return _values_only(expression, place, kept)


def _gene_id_place(expression: Table, annotations: list[int]) -> int:
    """The first column that tells the rows apart or, failing any, the one that comes nearest."""
    columns = expression.frame.columns
    places = [INDEX] if expression.rows is None else []
    places += [j for j in annotations if name_key(columns[j]) not in _NEVER_IDS] or annotations[:1]
    distinct = {}
    for place in places:
        if not is_row_counter(expression, place):
            distinct[place] = len(set(ids_at(expression, place)))
            if distinct[place] >= _DISTINCT_SHARE * len(expression) - 1:
                return place
    # Without any names, the genes are known by their row numbers.
    return max(distinct, key=distinct.__getitem__, default=places[0] if places else INDEX)


def _probe_classes(expression: Table) -> list[str]:
    found = [
        j
        for j in text_columns(expression)
        if name_key(expression.frame.columns[j]) in _CLASS_COLUMNS
    ]
    return ids_at(expression, found[0]) if found else []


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
    kept = sorted(set(range(expression.frame.shape[1])) - {id_place, *words, *counter})
    return _values_only(expression, id_place, kept)


def _values_only(expression: Table, label_place: int, kept: list[int]) -> Table:
    """The kept columns, with the labels as their index."""
    names = as_ids(expression.frame.columns)
    frame = expression.frame.iloc[:, _as_slice(np.array(kept, dtype=np.int64))]
    frame.index = pd.Index(ids_at(expression, label_place), dtype=object)
    frame.columns = pd.Index([names[j] for j in kept], dtype=object)
    table = replace(expression, frame=frame)
    if aside := [names[j] for j in sorted(set(range(len(names))) - {label_place, *kept})]:
        return table.noting(f"Annotation columns of {table.source} set aside: {listed(aside)}.")
    return table


def _as_slice(places: Ints) -> slice | Ints:
    """Rising positions as a slice if they are adjacent, since a slice needs no copy."""
    adjacent = len(places) and places[-1] - places[0] + 1 == len(places)
    return slice(places[0], places[-1] + 1) if adjacent else places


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
