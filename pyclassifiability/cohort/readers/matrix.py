"""A large table of numbers with a few columns of text."""

import itertools
import re
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.cells import (
    MISSING_WORDS,
    Mark,
    as_text,
    decimal_mark,
    is_missing,
    is_number,
    unescape,
)
from pyclassifiability.cohort.readers.layout import Sheet
from pyclassifiability.cohort.readers.source import Source, check_shape
from pyclassifiability.cohort.table import Table

_BATCH_CELLS = 500_000
_PROBED_ROWS = 5
_PADDED_ID = re.compile(r"0\d+")
_USUAL_NUMBERS = re.compile(r"(?:-?(?:0|[1-9]\d*)(?:[.,]\d+)?(?:\n(?!\Z)|\Z))+", re.ASCII)
# Arrow builds a lookup table of these for every column: with all our words, 40 kB each.
_USUAL_MISSING = ("", ".", "?", "NA", "na", "N/A", "n/a", "#N/A", "NULL", "null")
_Texts = dict[int, list[str]]  # The cells of each column of text, by its position.


@dataclass(frozen=True)
class _Columns:
    """Which columns hold text and which numbers, judged from the first rows."""

    text: list[int]
    numeric: list[int]
    decimal: Mark | None

    @classmethod
    def of(cls, sheet: Sheet, decimal: Mark | None) -> "_Columns":
        rows = [row.cells for row in sheet.head if len(row.cells) >= len(sheet.names)]
        text: list[int] = []
        numeric: list[int] = []
        for j, name in enumerate(sheet.names):
            if j not in sheet.unwanted_columns and (name or any(row[j].strip() for row in rows)):
                is_label = not text or j < sheet.text_columns
                is_text = is_label or _is_text([cells[j] for cells in rows[:_PROBED_ROWS]])
                (text if is_text else numeric).append(j)
        # A few thousand cells settle the decimal mark; any that disagree are reported later.
        sampled = {cells[j] for cells in rows for j in numeric[:100]}
        shown = decimal_mark(sampled, None)
        return cls(text, numeric, shown or decimal or decimal_mark(sampled, sheet.usual_decimal))


def _is_text(cells: list[str]) -> bool:
    if _USUAL_NUMBERS.fullmatch("\n".join(cells)):  # A wide table has a column for each gene.
        return False
    first = next((cell for cell in cells if not is_missing(cell)), "0")
    return not is_number(first) or any(map(_PADDED_ID.fullmatch, cells))


def read_matrix(source: Source, sheet: Sheet, decimal: Mark | None) -> Table:
    """Read with Arrow. What it cannot take is read row by row, which also names a bad cell."""
    if sheet.head and source.kind != "workbook":
        row_bytes = np.mean([len("_".join(row.cells)) + 1 for row in sheet.head])
        # The first rows can be shorter than the rest, so only a clear excess is refused here.
        check_shape(source.name, int(source.size / row_bytes / 2), len(sheet.names))
    columns = _Columns.of(sheet, decimal)
    if not (columns.decimal and columns.numeric and sheet.separator) or source.compression == "xz":
        return _read_by_row(sheet, columns)
    try:
        values, texts = _read_by_arrow(source, sheet, columns)
    except pa.ArrowInvalid:
        return _read_by_row(sheet, columns)
    rows = np.arange(len(values)) + sheet.header.number + 1
    names, empty = texts[columns.text[0]], np.flatnonzero(np.isnan(values[:, 0])).tolist()
    unnamed = [i for i in empty if not names[i].strip() or sheet.closes(names[i])]
    if blank := [i for i in unnamed if np.isnan(values[i]).all()]:
        values, rows = np.delete(values, blank, axis=0), np.delete(rows, blank)
        texts = {j: np.delete(np.array(text, object), blank).tolist() for j, text in texts.items()}
    if sheet.names[columns.text[0]] in texts[columns.text[0]]:
        return _read_by_row(sheet, columns)  # A repeated header of numeric ids looks like data.
    return _assemble(sheet, columns, values, texts, rows)


def _read_by_arrow(source: Source, sheet: Sheet, columns: _Columns) -> tuple[Floats, _Texts]:
    """The numbers and the text below the header."""
    with closing(source.lines("surrogateescape")) as lines:
        above = "".join(itertools.islice(lines, sheet.header.number))
    types = {str(j): pa.string() for j in columns.text}
    types |= {str(j): pa.float64() for j in columns.numeric}
    # A file with a word for missing that is neither usual nor in its first cells is read by row.
    missing = {x for row in sheet.head for x in row.cells[:500] if x.lower() in MISSING_WORDS}
    options = {
        "read_options": arrow_csv.ReadOptions(
            column_names=[str(j) for j in range(len(sheet.names))],
            # Each column of each block has a fixed cost, so a block needs many rows.
            block_size=int(np.clip(len(sheet.names) * 4096, 1 << 20, 1 << 25)),
        ),
        "parse_options": arrow_csv.ParseOptions(
            delimiter=sheet.separator,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: "skip" if sheet.closes(row.text) else "error",
        ),
        "convert_options": arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=sorted(missing.union(_USUAL_MISSING)),
            decimal_point=columns.decimal,
        ),
    }
    texts: _Texts = {j: [] for j in columns.text}
    numbers = bytearray()  # It grows in place, so the matrix is never held twice.
    positions = list(range(len(texts), len(types)))
    with source.reading(), pa.input_stream(source.path, compression=source.compression) as raw:
        stream = pa.transcoding_input_stream(raw, source.encoding, "utf-8")
        stream.read(len(above.encode(errors="surrogateescape")))
        with arrow_csv.open_csv(stream, **options) as reader:
            for batch in filter(len, reader):
                for position, cells in enumerate(texts.values()):
                    cells += batch.column(position).to_pylist()
                check_shape(sheet.source, len(cells), len(sheet.names))
                numbers += memoryview(batch.select(positions).to_tensor(null_to_nan=True))
    pa.default_memory_pool().release_unused()
    return np.frombuffer(numbers).reshape(-1, len(positions)), texts


def _read_by_row(sheet: Sheet, columns: _Columns) -> Table:
    """A column with any cell that is not a plain number keeps that cell's text."""
    texts: _Texts = {j: [] for j in columns.text}
    odd: dict[int, dict[int, str]] = {}
    blocks, numbers = [np.empty((0, len(columns.numeric)))], list[int]()
    body = sheet.body()
    while batch := list(itertools.islice(body, _BATCH_CELLS // len(sheet.names) + 1)):
        cells = [row.cells[j] for row in batch for j in columns.numeric]
        values, unread = _plain_numbers(cells, columns.decimal)
        for position in unread.tolist():
            i, k = divmod(position, len(columns.numeric))
            odd.setdefault(k, {})[len(numbers) + i] = cells[position]
        blocks.append(values.reshape(len(batch), len(columns.numeric)))
        numbers += [row.number for row in batch]
        for j in columns.text:
            texts[j] += [row.cells[j] for row in batch]
    values = np.concatenate(blocks)
    blocks.clear()
    for k, cells_by_row in odd.items():
        plain = (as_text(x).replace(".", columns.decimal or ".") for x in values[:, k].tolist())
        texts[columns.numeric[k]] = [cells_by_row.get(i, text) for i, text in enumerate(plain)]
    kept = [k for k in range(len(columns.numeric)) if k not in odd]
    columns = _Columns(sorted(texts), [columns.numeric[k] for k in kept], columns.decimal)
    return _assemble(sheet, columns, values[:, kept] if odd else values, texts, np.array(numbers))


def _plain_numbers(cells: list[str], decimal: Mark | None) -> tuple[Floats, Ints]:
    """The cells as numbers, and the positions of those that are neither plain nor missing."""
    texts = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    digits = rf"(\d+[{decimal}]?\d*|[{decimal}]\d+)" if decimal else r"\d+"
    plain = pc.match_substring_regex(texts, rf"^[+-]?{digits}([eE][+-]?\d+)?$")
    missing = pc.is_in(pc.utf8_lower(texts), pa.array(MISSING_WORDS, pa.string()))
    values = pc.if_else(plain, pc.replace_substring(texts, ",", "."), "nan").cast(pa.float64())
    read = pc.or_(plain, missing).to_numpy(zero_copy_only=False)
    return values.to_numpy(), np.flatnonzero(~read)


def _assemble(sheet: Sheet, columns: _Columns, values: Floats, texts: _Texts, rows: Ints) -> Table:
    labels = {j: [unescape(x) if "'" in x else x for x in cells] for j, cells in texts.items()}
    numbers = pd.DataFrame(values, columns=columns.numeric, copy=False)
    frame = pd.concat([pd.DataFrame(labels, dtype=object), numbers], axis="columns")
    if not frame.columns.is_monotonic_increasing:
        frame = frame.sort_index(axis="columns")
    frame.columns = pd.Index([sheet.names[int(j)] for j in frame.columns], dtype=object)
    return Table(frame, sheet.source, rows, columns.decimal, tuple(sheet.notes))
