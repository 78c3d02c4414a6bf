"""Joining an expression table to a clinical one by the sample ids that they share."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.cells import name_key
from pyclassifiability.cohort.ids import (
    INDEX,
    as_ids,
    id_candidates,
    ids_at,
    indexed,
    is_row_counter,
    match_ids,
    own_ids,
    repeats,
)
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError

_HEADER = -2  # Stands for the column names among the places where ids can be.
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
        frame = self.table.frame
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
            whole = frame.to_numpy(dtype=np.float64)
            matrix = np.ascontiguousarray((whole.T if self.by_column else whole)[chosen])
            self._refuse_infinite(matrix, chosen)
            return matrix
        matrix = np.empty((len(chosen), len(self.genes)))
        if self.by_column:
            for i, position in enumerate(chosen):
                matrix[i] = self.table.numbers(frame.iloc[:, position])
        else:
            rows = self.table.take(chosen)
            for j, (_, column) in enumerate(rows.frame.items()):
                matrix[:, j] = rows.numbers(column)
        return matrix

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


@dataclass(frozen=True)
class _Join:
    clinical_place: int
    expression_place: int
    pairs: dict[int, int]
    overlap: float  # Shared ids as a share of all the ids on either side.


def join(
    clinical: Table, expression: Table | None, options: CohortOptions
) -> tuple[Table, Assays | None]:
    """The clinical table indexed by sample, and the expression of its samples."""
    if clinical.frame.empty:
        raise InputError(f"{clinical.source} has no patients. It needs a header and a row each.")
    if expression is None:
        return own_ids(clinical, options), None
    best = _best_join(clinical, expression, options)
    clinical = indexed(clinical, best.clinical_place)
    samples, theirs = ids_at(clinical, INDEX), _ids(expression, best.expression_place)
    matched = {theirs[j] for j in best.pairs.values()}
    if repeated := [sample for sample in repeats(theirs) if sample in matched]:
        raise InputError(
            f"{expression.source} has more than one sample named {listed(repeated)}. Keep one each."
        )
    by_column = best.expression_place == _HEADER
    if by_column:
        table = _genes_in_rows(expression, matched, options.gene_column)
    else:
        table = _genes_in_columns(expression, best.expression_place)
    sample_axis, gene_axis = table.frame.axes[::-1] if by_column else table.frame.axes
    where = {sample: j for j, sample in enumerate(sample_axis)}
    positions = {samples[i]: where[theirs[j]] for i, j in best.pairs.items()}
    genes, gene_notes = _distinct_genes(gene_axis.tolist())
    if not genes:
        raise InputError(f"{expression.source} has no genes: it holds ids but no values.")
    notes = []
    if respelt := [
        (samples[i], theirs[j]) for i, j in best.pairs.items() if samples[i] != theirs[j]
    ]:
        notes.append(
            f"{counted(len(respelt), 'id')} matched one-to-one but for case or punctuation, "
            f"such as {respelt[0][0]!r} with {respelt[0][1]!r}."
        )
    if extra := [sample for sample in sample_axis if sample not in matched]:
        notes.append(f"In {table.source} but not in {clinical.source}: {listed(extra)}.")
    if lacking := [sample for sample in samples if sample not in positions]:
        notes.append(f"In {clinical.source} but not in {table.source}: {listed(lacking)}.")
    return clinical, Assays(table.noting(*notes, *gene_notes), by_column, genes, positions)


def _ids(expression: Table, place: int) -> list[str]:
    return as_ids(expression.frame.columns) if place == _HEADER else ids_at(expression, place)


def _text_columns(table: Table) -> list[int]:
    numeric = {dtype: pd.api.types.is_numeric_dtype(dtype) for dtype in set(table.frame.dtypes)}
    return [j for j, dtype in enumerate(table.frame.dtypes) if not numeric[dtype]]


def _best_join(clinical: Table, expression: Table, options: CohortOptions) -> _Join:
    ours = {place: ids_at(clinical, place) for place in id_candidates(clinical, options)}
    places = [] if options.samples_in == "rows" else [_HEADER]
    if options.samples_in != "columns":
        places += [INDEX] if expression.rows is None else []
        places += sorted({0, *_text_columns(expression)[:3]}) if expression.frame.size else []
    theirs = {place: _ids(expression, place) for place in places}
    joins: list[_Join] = []
    for there, others in theirs.items():
        known = set(others)
        for here, ids in ours.items():
            # Matching loosely is slow on a long list of genes, and needless once samples match.
            if any(found.overlap > 0.5 for found in joins) and known.isdisjoint(ids):
                continue
            pairs = match_ids(ids, others)
            shared = len(set(pairs.values()))
            numbers = all(ids[i].isdigit() for i in pairs)
            # A few of many numbered rows are numbered genes rather than samples.
            if numbers and there != _HEADER and not options.samples_in and 2 * shared < len(others):
                continue
            # Rows counted from 0 against ids from 1 would match all but one, and all wrongly.
            if is_row_counter(clinical, here) and shared < min(len(ids), len(others)):
                continue
            if shared:
                joins.append(_Join(here, there, pairs, shared / (len(ids) + len(others) - shared)))
    if not joins:
        likeliest = next(iter(ours.values()), ids_at(clinical, 0))
        raise InputError(
            f"{clinical.source} and {expression.source} have no shared sample ids. The first has "
            f"{listed(likeliest, 3)}; the second has columns {listed(_ids(expression, _HEADER), 4)}"
            ". Make the ids agree, or give --id-column and --samples-in; to join cBioPortal's "
            "patients to their samples, give --sample-table."
        )
    return _choose(joins, clinical, expression)


def _choose(joins: list[_Join], clinical: Table, expression: Table) -> _Join:
    def by_counter(found: _Join) -> bool:
        there = found.expression_place
        counter = there != _HEADER and is_row_counter(expression, there)
        return counter or is_row_counter(clinical, found.clinical_place)

    floor = max(found.overlap for found in joins) / 2
    joins = [found for found in joins if found.overlap > floor]
    joins = [found for found in joins if not by_counter(found)] or joins
    best = max(joins, key=lambda found: found.overlap)
    for rival in joins:
        if (rival.expression_place == _HEADER) != (best.expression_place == _HEADER):
            raise InputError(
                f"Both the rows and the columns of {expression.source} match the sample ids. "
                "Give --samples-in columns or --samples-in rows."
            )
        if not rival.pairs.items() <= best.pairs.items():
            places = (best.clinical_place, rival.clinical_place)
            names = ["index" if j == INDEX else clinical.frame.columns[j] for j in places]
            raise InputError(
                f"Columns {listed(names)} of {clinical.source} both match the samples of "
                f"{expression.source}, in different ways. Choose one with --id-column."
            )
    return best


def _genes_in_rows(expression: Table, samples: set[str], gene_column: str | None) -> Table:
    names = as_ids(expression.frame.columns)
    text = set(_text_columns(expression))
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
    return _values_only(expression, place, kept)


def _genes_in_columns(expression: Table, id_place: int) -> Table:
    # A text column with some numbers in it is a gene with a bad cell, which is reported later.
    words = {
        j
        for j in _text_columns(expression)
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
    # A slice shares memory with the table, where a list would copy it.
    adjacent = kept and kept[-1] - kept[0] + 1 == len(kept)
    frame = expression.frame.iloc[:, slice(kept[0], kept[-1] + 1) if adjacent else kept]
    frame.index = pd.Index(ids_at(expression, label_place), dtype=object)
    frame.columns = pd.Index([names[j] for j in kept], dtype=object)
    table = replace(expression, frame=frame)
    if aside := [names[j] for j in sorted(set(range(len(names))) - {label_place, *kept})]:
        return table.noting(f"Annotation columns of {table.source} set aside: {listed(aside)}.")
    return table


def _distinct_genes(names: list[str]) -> tuple[tuple[str, ...], list[str]]:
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


_DATE = r"(\d{1,2}-(Feb|Mar|Sep|Oct|Nov|Dec)|\d{4}-\d\d-\d\d).*"
