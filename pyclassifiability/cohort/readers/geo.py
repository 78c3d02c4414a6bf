"""GEO series matrix files, which hold both the samples' characteristics and their expression."""

import re
from collections.abc import Iterator

import pandas as pd

from pyclassifiability.cohort.cells import decimal_mark, name_key
from pyclassifiability.cohort.ids import repeats
from pyclassifiability.cohort.readers.sheets import Dialect, read_rows
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import unused_name
from pyclassifiability.errors import InputError

_TABLE_BEGINS = "!series_matrix_table_begin"
_KEPT_FIELDS = re.compile(r"title|source_name_ch\d|description|platform_id")
_PAIR = re.compile(r"\s*(.+?)\s*(?::\s|:(?!.*:\s)|=(?!.*:))\s*(.*)", re.DOTALL)


def is_series_matrix(first_line: str) -> bool:
    return first_line.lstrip('"').startswith(("!Series_", "!Sample_"))


def read_preamble(lines: Iterator[str]) -> list[str]:
    """The lines up to the expression table's header."""
    preamble = []
    for line in lines:
        preamble.append(line)
        if line.startswith(_TABLE_BEGINS):
            break
    return preamble


def read_characteristics(lines: Iterator[str], source: str) -> Table:
    """One row per sample, and one column per key of 'key: value', on whichever line it stands."""
    fields = []
    for number, line in enumerate(read_preamble(lines)):
        if line.startswith("!Sample_"):
            label, *cells = next(read_rows([line], Dialect("\t"), source, number)).cells
            fields.append((number + 1, label.removeprefix("!Sample_"), cells))
    samples = next((cells for _, label, cells in fields if label == "geo_accession"), [])
    if not samples or repeats(samples):
        raise InputError(
            f"{source} lacks a !Sample_geo_accession line of distinct ids. Download it again."
        )
    records: list[dict[str, str]] = [{} for _ in samples]
    spellings: dict[str, str] = {}
    for number, label, cells in fields:
        if not (label.startswith("characteristics") or _KEPT_FIELDS.fullmatch(label)):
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
