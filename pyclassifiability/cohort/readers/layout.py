"""Finding the table among a sheet's rows: past titles and blank rows, and before footnotes."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyclassifiability.cohort.cells import Mark, decimal_mark, is_number
from pyclassifiability.cohort.readers.source import (
    check_shape,
)
from pyclassifiability.cohort.spreadsheet import unescape
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError

_HEAD_ROWS = 60
_HEAD_CELLS = 200_000


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


@dataclass
class Sheet:
    """A table's column names and first rows. The other rows are read on demand, once.

    ``usual_decimal`` is the decimal mark to assume if the cells do not show one.
    """

    source: str
    header: Row
    names: list[str]
    head: list[Row]
    rest: Iterator[Row]
    usual_decimal: Mark | None
    notes: list[str] = field(default_factory=list)

    def body(self) -> Iterator[Row]:
        """The rows of data, each as wide as the header."""
        width, remarks = len(self.names), list[Row]()
        for row in itertools.chain(self.head, self.rest):
            cells = row.cells
            if cells == self.header.cells:  # Files joined end to end repeat it.
                continue
            if _is_remark(row, width):
                remarks.append(row)
                continue
            # Only what follows the last row of data is a footnote.
            if remarks:
                yield from (self._trimmed(remark) for remark in remarks if not remark.is_comment)
                remarks.clear()
            yield row if len(cells) == width else self._trimmed(row)
        if footnotes := [row.cells[0] for row in remarks if not row.cells[0].startswith("!")]:
            self.notes.append(f"Skipped at the end of {self.source}: {listed(footnotes, 2)}.")

    def _trimmed(self, row: Row) -> Row:
        width = len(self.names)
        if len(row.cells) < width or any(map(str.strip, row.cells[width:])):
            raise InputError(
                f"{self.source}, row {row.number} ({listed(row.cells[:1])}): there are "
                f"{len(row.cells)} cells for {width} columns. Add the missing cells, or put "
                "quotes around any cell that holds the separator."
            )
        return Row(row.number, row.cells[:width])


def _is_remark(row: Row, width: int) -> bool:
    if len(row.cells) == 1:
        return width > 1
    first, *others = row.cells
    return width > 2 and not any(others) and (" " in first.strip() or first.startswith(("#", "!")))


def find_table(rows: Iterable[Row], source: str, usual_decimal: Mark | None = ".") -> Sheet:
    rest = _not_blank(rows, source)
    head, comment = _read_head(rest, source)
    widths = Counter(len(row.cells) for row in head if len(row.cells) > 1) or Counter([1])
    width = max(widths, key=lambda width: (widths[width], width))
    fullest = max(row.filled for row in head if len(row.cells) == width)
    # cBioPortal's '#' lines come before the header, but a header may start with '#' too.
    if comment and comment.filled == width and _has_number(head[0]):
        first, *others = comment.cells
        if not is_number(first[1:]):
            head.insert(0, Row(comment.number, [first[1:], *others]))
    start = next(i for i in range(len(head)) if _is_header(head[i : i + 2], width, fullest))
    header, body = head[start], head[start + 1 :]
    names = _column_names(header, [row for row in body if len(row.cells) == width], width, source)
    sheet = Sheet(source, header, names, body, rest, usual_decimal)
    if start:
        titles = (next(filter(str.strip, row.cells)) for row in head[:start])
        sheet.notes.append(f"Skipped above the header of {source}: {listed(titles, 2)}.")
    return sheet


def _not_blank(rows: Iterable[Row], source: str) -> Iterator[Row]:
    for row in rows:
        if row.number % 1000 == 0:
            check_shape(source, row.number, len(row.cells))
        if any(map(str.strip, row.cells)):
            yield row


def _read_head(rows: Iterator[Row], source: str) -> tuple[list[Row], Row | None]:
    """The first rows after any leading comments, and the last of those comments."""
    head: list[Row] = []
    comment = None
    for row in rows:
        check_shape(source, 1, len(row.cells))
        if row.is_comment and not head:
            comment = row
            continue
        head.append(row)
        if len(head) >= min(_HEAD_ROWS, max(4, _HEAD_CELLS // len(row.cells))):
            break
    if not head:
        raise InputError(f"{source} holds no table. It needs a header and rows of data.")
    return head, comment


def _has_number(row: Row) -> bool:
    return any(map(is_number, row.cells))


def _is_header(rows: list[Row], width: int, fullest: int) -> bool:
    """Whether the first of two rows is a header rather than a title."""
    row = rows[0]
    if len(row.cells) < width - 1:
        return False
    if 2 * row.filled > fullest:
        return True
    # With two columns, a header whose first name is left out has one cell, as a title has.
    return fullest == 2 and (not row.cells[0] or _has_number(rows[-1]))


def _column_names(header: Row, body: list[Row], width: int, source: str) -> list[str]:
    names = [unescape(cell).strip() for cell in header.cells]
    last_filled = [bool(row.cells[-1].strip()) for row in body]
    if len(names) == width - 1:
        # R's write.table gives row names no heading. Or else each row ends with a separator.
        return ["", *names] if any(last_filled) else [*names, ""]
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) == width and all(names[:-1]) and not names[-1] and body and all(last_filled):
        raise InputError(
            f"{source}, row {header.number}, column {width}: the last column has values but no "
            "name. Name it or, if the names are shifted as R's write.table leaves them, insert "
            "a cell at the start of the header."
        )
    return names


def text_table(sheet: Sheet) -> Table:
    """The whole table, with every cell as text."""
    numbers, rows = [], []
    for row in sheet.body():
        numbers.append(row.number)
        rows.append(row.cells)
    frame = pd.DataFrame(rows, columns=range(len(sheet.names)), dtype=object)
    distinct: set[str] = set()
    for j, name in enumerate(sheet.names):
        texts = set(frame[j].tolist())
        distinct |= texts
        if not name and not any(map(str.strip, texts)):
            del frame[j]
        elif any(text.startswith("'") for text in texts):
            frame[j] = frame[j].map(unescape)
    frame.columns = pd.Index([sheet.names[int(j)] for j in frame.columns])
    decimal = decimal_mark(distinct, sheet.usual_decimal)
    return Table(frame, sheet.source, np.array(numbers, np.int64), decimal, tuple(sheet.notes))
