"""GEO series matrix files, which hold both the samples' characteristics and their expression."""

import re
from collections import deque
from collections.abc import Iterator

import pandas as pd

from pyclassifiability.cohort.cells import Mark, decimal_mark, name_key
from pyclassifiability.cohort.ids import repeats
from pyclassifiability.cohort.readers.layout import GEO_TABLE_ENDS
from pyclassifiability.cohort.readers.matrix import read_text_matrix
from pyclassifiability.cohort.readers.sheets import Dialect, open_text, read_rows
from pyclassifiability.cohort.readers.source import Source
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import unused_name
from pyclassifiability.errors import InputError

_TABLE_BEGINS = "!series_matrix_table_begin"
_ROW_COUNT = "!Sample_data_row_count"
_READ_FIELDS = re.compile(
    r'"?!Sample_(geo_accession|characteristics\w*|title|source_name_ch\d|description|platform_id)\b'
)
_PAIR = re.compile(r"\s*(.+?)\s*(?::\s|:(?!.*:\s)|=(?!.*:))\s*(.*)", re.DOTALL)


def is_series_matrix(first_line: str) -> bool:
    return first_line.lstrip('"').startswith(("!Series_", "!Sample_"))


def read_preamble(lines: Iterator[str]) -> list[str]:
    """The lines up to the expression table's header."""
    preamble = []
    for line in lines:
        preamble.append(line)
        if line.lstrip('"').startswith(_TABLE_BEGINS):
            break
    return preamble


def _fields(preamble: list[str]) -> dict[int, str]:
    """Each field's text by its line's number. A line break within a cell becomes a space."""
    fields: dict[int, str] = {}
    start = 1
    for number, line in enumerate(preamble, 1):
        if line.lstrip('"').startswith("!"):
            start = number
            fields[start] = line.rstrip("\r\n")
        elif line.strip():
            fields[start] += " " + line.rstrip("\r\n")
    return fields


def read_series_values(source: Source, lines: Iterator[str], decimal: Mark | None) -> Table:
    """The expression table. One that is cut short is refused, wherever the cut falls."""
    preamble = read_preamble(lines)
    try:
        sheet, dialect = open_text(lines, source.name, len(preamble))
        table = read_text_matrix(source, sheet, dialect, decimal)
    except InputError:
        if _is_whole(source, preamble):
            raise
        raise _cut_short(source.name) from None
    if not (sheet.is_closed or _is_whole(source, preamble, len(table))):
        raise _cut_short(source.name)
    if not len(table):
        raise InputError(
            f"{source.name} has no expression values, as is usual for sequencing. Use it as "
            "the clinical file, and the series' supplementary file for expression."
        )
    return table


def _cut_short(source: str) -> InputError:
    return InputError(
        f"{source} is cut short: its last line should be {GEO_TABLE_ENDS}. Download it again."
    )


def _is_whole(source: Source, preamble: list[str], genes: int | None = None) -> bool:
    """Whether the table's last line is there or, if not, all the genes that are declared."""
    last = deque(filter(str.strip, source.lines()), 1)[0]
    counts = next((line for line in preamble if _ROW_COUNT in line), "")
    declared = max(map(int, re.findall(r"\d+", counts)), default=-1)
    return GEO_TABLE_ENDS in last or (genes == declared and last.endswith(("\n", "\r")))


def read_characteristics(lines: Iterator[str], source: str) -> Table:
    """One row per sample, and one column per key of 'key: value', on whichever line it stands."""
    preamble = read_preamble(lines)
    if "!Series_" in preamble[0] and _TABLE_BEGINS not in preamble[-1]:
        raise _cut_short(source)
    fields = []
    for number, line in _fields(preamble).items():
        if _READ_FIELDS.match(line):
            label, *cells = next(read_rows([line], Dialect("\t"), source, number - 1)).cells
            fields.append((number, label.removeprefix("!Sample_"), [c.strip() for c in cells]))
    samples = next((cells for _, label, cells in fields if label == "geo_accession"), [])
    if not samples or repeats(samples):
        raise InputError(
            f"{source} lacks a !Sample_geo_accession line of distinct ids. Download it again."
        )
    records: list[dict[str, str]] = [{} for _ in samples]
    spellings: dict[str, str] = {}
    for number, label, cells in fields:
        if label == "geo_accession":
            continue
        if len(cells) != len(samples):
            raise InputError(
                f"{source}, row {number}: there are {len(cells)} cells for {len(samples)} "
                "samples. Download the file again."
            )
        for record, cell in zip(records, cells, strict=True):
            for key, value in _pairs(label, cell):
                name = spellings.setdefault(name_key(key), key)
                record[unused_name(name, record)] = value
    frame = pd.DataFrame(records, pd.Index(samples, name="geo_accession"), dtype=object).fillna("")
    return Table(frame, source, decimal=decimal_mark(frame.to_numpy().ravel().tolist(), "."))


def _pairs(label: str, cell: str) -> list[tuple[str, str]]:
    if not cell.strip():
        return []
    if not label.startswith("characteristics"):
        return [(label, cell)]
    # Older series put several pairs in one cell.
    parts = [part for part in cell.split(";") if part.strip()]
    found = [_PAIR.fullmatch(part) for part in parts]
    if not all(found):
        found = [_PAIR.fullmatch(cell)]
    channel = "_ch2" if label.endswith("ch2") else ""
    return [(pair[1] + channel, pair[2]) if pair else (label, cell) for pair in found]
