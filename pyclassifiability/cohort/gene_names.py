"""Genes under other names: finding them in a table, by a gene map, or on another platform."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, permutations, takewhile, zip_longest

import numpy as np

from pyclassifiability.arrays import Bools
from pyclassifiability.cohort.ids import Spellings, as_ids
from pyclassifiability.cohort.readers import frames, sheets
from pyclassifiability.cohort.readers.source import Source
from pyclassifiability.cohort.table import HEADER, INDEX
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError

_REPEATED_ID = re.compile(r" \(\d+\)$")
_ENTREZ_ID = re.compile(r"(?<=\w)\|\d+$")  # As in Firehose's 'ESR1|2099'.
_GEO_TABLE = re.compile(r'"?!\w+_table_(begin|end)')
_ID = re.compile(r"id|entrez|gene|locus", re.IGNORECASE)
_DECIMAL = re.compile(r"-?\d*[.,]\d+([eE][-+]?\d+)?")
# Ids stand among a table's first columns, and these few cells show whether a column holds ids.
_FIRST_COLUMNS, _FIRST_CELLS = 30, 200


class GeneIndex:
    """A cohort's genes, to be found under any spelling that matches one of them alone."""

    def __init__(self, genes: Sequence[str]) -> None:
        rows = defaultdict(list)
        for position, gene in enumerate(genes):
            plain = _REPEATED_ID.sub("", gene)
            for name in dict.fromkeys([plain, _ENTREZ_ID.sub("", plain), gene]):
                rows[name].append(position)
        self._rows, self._spellings = list(rows.values()), Spellings(list(rows))

    def find(self, names: Iterable[str]) -> dict[str, list[int]]:
        """Return the positions of those that are present: several, where an id is repeated."""
        names = list(dict.fromkeys(names))
        found = Spellings(names).match(self._spellings)
        return {names[i]: self._rows[j] for i, j in found.items()}


def genes_in(path: str, genes: Sequence[str], usable: Bools) -> Bools:
    """Mark the usable genes that a list, an annotation or an expression table names."""
    source, index = Source(path), GeneIndex(genes)
    header, columns = _names(source)
    candidates = [*columns, header]
    found = max((index.find(map(_one_gene, names)) for names in candidates), key=len)
    named = usable & np.isin(np.arange(len(genes)), [j for each in found.values() for j in each])
    if not named.any():
        raise InputError(
            f"{source.name} names none of the cohort's genes, which are like {listed(genes, 3)}; "
            f"it has {listed(candidates[0], 3)}. If those are probes, give --genes-in their "
            "platform's annotation."
        )
    return named


def measuring(genes: Sequence[str], ids: Sequence[str], gene_map: str | None) -> list[list[int]]:
    """For each gene, return the positions of the ``ids`` that measure it, if any do.

    An id that the gene map does not list stands for itself.
    """
    names = [_REPEATED_ID.sub("", gene) for gene in genes]
    index = GeneIndex(ids)
    pairs = [] if gene_map is None else _mapped(Source(gene_map), index, names)
    mapped = {position for positions, _ in pairs for position in positions}
    found = defaultdict(set)
    for name, positions in index.find(names).items():
        found[name] = set(positions) - mapped
    for positions, name in pairs:
        found[name].update(positions)
    return [sorted(found[name]) for name in names]


def _mapped(source: Source, ids: GeneIndex, genes: list[str]) -> list[tuple[list[int], str]]:
    """Each row's positions among the ids and its gene, or "". The columns that join most count."""
    columns = [list(map(_one_gene, column)) for column in _names(source)[1]]
    distinct = list(dict.fromkeys(genes))
    known = GeneIndex(distinct)
    theirs, ours = ([index.find(column) for column in columns] for index in (ids, known))

    def rows(pair: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        cells = zip(columns[pair[0]], columns[pair[1]], strict=True)
        return ((own, gene) for own, gene in cells if gene and own in theirs[pair[0]])

    def joined(pair: tuple[int, ...]) -> int:
        return len({row for row in rows(pair) if row[1] in ours[pair[1]]})

    best = max(permutations(range(len(columns)), 2), key=joined, default=None)
    if best is None or not joined(best):
        raise InputError(
            f"No row of {source.name} joins an id of the expression table to a gene of the model, "
            f"such as {listed(distinct, 3)}. Give --gene-map a table with a column of each, or "
            "the platform's annotation from GEO."
        )
    names = {cell: distinct[places[0]] for cell, places in ours[best[1]].items()}
    return [(theirs[best[0]][own], names.get(gene, "")) for own, gene in rows(best)]


def _one_gene(cell: str) -> str:
    """A probe that GEO assigns to several genes, as 'A /// B', measures none of them."""
    if "///" not in cell:
        # pandas writes Entrez's ids as 2099.0 once one is missing.
        return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell
    genes = {gene.strip() for gene in cell.split("///")}
    return genes.pop() if len(genes) == 1 else ""


def _names(source: Source) -> tuple[list[str], list[list[str]]]:
    """A table's header, and those of its columns that can hold ids, each from its top cell."""
    if source.kind in ("text", "GEO", "GCT", "workbook"):
        with closing(source.lines()) as lines:
            rows = _rows(source, lines)
            header = next(rows, [])
            cells = (row[:_FIRST_COLUMNS] for block in ([header], rows) for row in block)
            columns = [as_ids(column) for column in zip_longest(*cells, fillvalue="")]
    else:
        table = frames.read_frame(source, "expression", None)
        places = [INDEX, *range(min(table.frame.shape[1], _FIRST_COLUMNS))]
        header = table.ids(HEADER)
        columns = [[table.heading(j), *table.ids(j)] for j in places if not table.is_row_counter(j)]
    columns = [column for column in columns if _holds_ids(column)]
    if len(columns) > 2:  # Read counts would pass for Entrez's ids, so those need a heading.
        columns[1:] = [x for x in columns[1:] if _ID.search(x[0]) or not _is_whole_numbers(x)]
    return as_ids(header), columns


def _rows(source: Source, lines: Iterator[str]) -> Iterator[list[str]]:
    if source.kind == "workbook":
        sheet = sheets.open_worksheet(source, None, "a file with that sheet alone")
    elif source.kind == "GEO" or source.head.lstrip().startswith((b"^", b"!")):
        next(filter(_GEO_TABLE.match, lines), None)
        table = takewhile(lambda line: not _GEO_TABLE.match(line), lines)
        return ([cell.strip('"\r\n') for cell in line.split("\t")] for line in table)
    elif sheets.is_bare_list(source):
        return (row[:1] for row in sheets.tabbed_rows(lines))
    else:
        skipped = len(list(islice(lines, 2 * (source.kind == "GCT"))))
        sheet = sheets.open_text(lines, source.name, skipped)
    rows = (row for block in ([sheet.names], (x.cells for x in sheet.body())) for row in block)
    # Two words on a line are not taken for a table by the reader of sheets.
    return (row[0].split() for row in rows) if len(sheet.names) == 1 else rows


def _is_whole_numbers(column: list[str]) -> bool:
    return all(_one_gene(cell).isdigit() for cell in column[1:_FIRST_CELLS] if cell)


def _holds_ids(column: list[str]) -> bool:
    """Descriptions, measurements and row numbers are none, though the last look like Entrez's."""
    cells = [_one_gene(cell) for cell in islice(filter(None, column), _FIRST_CELLS)]
    others = sum(" " in cell or bool(_DECIMAL.fullmatch(cell)) for cell in cells)
    counts_rows = not column[0] and column[1:4] in (["0", "1", "2"], ["1", "2", "3"])
    return 2 * others <= len(cells) > 0 and not counts_rows
