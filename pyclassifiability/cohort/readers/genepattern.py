"""The GCT expression format and its CLS file of classes."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pyclassifiability.cohort.cells import Mark
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.readers.layout import Sheet
from pyclassifiability.cohort.readers.matrix import read_text_matrix
from pyclassifiability.cohort.readers.sheets import Dialect, open_text
from pyclassifiability.cohort.readers.source import Source
from pyclassifiability.cohort.table import Table
from pyclassifiability.errors import InputError

_GCT_PREAMBLE_LINES = 2


@dataclass(frozen=True)
class GctSize:
    """What a GCT file's second line declares."""

    genes: int
    samples: int
    annotation_columns: int = 1
    annotation_rows: int = 0

    def check(self, table: Table) -> None:
        found = (len(table), table.frame.shape[1] - 1 - self.annotation_columns)
        if found != (self.genes, self.samples):
            raise InputError(
                f"{table.source}, row 2 declares {self.genes} genes and {self.samples} samples, "
                f"but there are {found[0]} and {found[1]}. If the file is whole, correct that row."
            )


def gct_size(lines: list[str]) -> GctSize | None:
    """The declared size, if these are the first lines of a GCT file."""
    if len(lines) < _GCT_PREAMBLE_LINES or not re.fullmatch(r"#1\.[23][\s,;]*", lines[0]):
        return None
    numbers = [int(number) for number in re.findall(r"\d+", lines[1])]
    return GctSize(*numbers) if len(numbers) in (2, 4) else None


def read_gct_values(
    source: Source, lines: Iterator[str], size: GctSize, decimal: Mark | None
) -> Table:
    """The expression table, without version 1.3's annotation of the samples."""
    sheet, dialect = _open_gct(source, lines, size)
    sheet.skip(size.annotation_rows)
    table = read_text_matrix(source, sheet, dialect, decimal)
    size.check(table)
    return table


def read_gct_samples(source: Source, lines: Iterator[str], size: GctSize) -> Table:
    """Version 1.3's annotation of the samples, with one row for each."""
    sheet, _ = _open_gct(source, lines, size)
    first, rows = sheet.text_columns, sheet.skip(size.annotation_rows)
    if not rows or any(len(row.cells) != len(sheet.names) for row in rows):
        raise InputError(
            f"{source.name} has no complete rows that annotate its samples. Give it as the "
            "expression file, with a CLS file or a table as the clinical one."
        )
    columns = {row.cells[0].strip(): row.cells[first:] for row in rows}
    frame = pd.DataFrame(columns, pd.Index(sheet.names[first:], name="sample"), dtype=object)
    return Table(frame, source.name)


def _open_gct(source: Source, lines: Iterator[str], size: GctSize) -> tuple[Sheet, Dialect]:
    below = itertools.islice(lines, _GCT_PREAMBLE_LINES, None)
    sheet, dialect = open_text(below, source.name, _GCT_PREAMBLE_LINES)
    sheet.text_columns = 1 + size.annotation_columns
    return sheet, dialect


def is_cls(lines: list[str]) -> bool:
    return len(lines) > 2 and bool(re.match(r"\d+\s+\d+\s+1\s+#", lines[0] + lines[1]))


def read_cls(
    lines: list[str], source: str, expression: Table | None, options: CohortOptions
) -> Table:
    """A column ``class``. The format has no ids: it follows the expression file's columns."""
    count, names = int(lines[0].split()[0]), lines[1].lstrip("#").split()
    labels = list(itertools.chain.from_iterable(line.split() for line in lines[2:]))
    samples = [str(number + 1) for number in range(count)]
    if expression is not None:
        samples = [str(name) for name in expression.frame.select_dtypes("number").columns]
        samples = [name for name in samples if name.lower() != "description"]
    if not count == len(labels) == len(samples):
        raise InputError(
            f"{source} declares {count} samples and labels {len(labels)}, and there are "
            f"{len(samples)} to match in order. Use the class file that came with the expression."
        )
    codes, stated = list(dict.fromkeys(labels)), {*options.poor, *options.good}
    numbered = (
        len(codes) == len(names) and all(map(str.isdecimal, codes)) and set(codes) != set(names)
    )
    if numbered and not (stated and stated <= set(codes) - set(names)):
        # GenePattern gives the first name to the lowest code, and GSEA to the first that appears.
        if codes == sorted(codes, key=int):
            labels = [names[codes.index(label)] for label in labels]
        elif options.outcome is not None:
            raise InputError(
                f"The labels in {source} start with {codes[0]}, which GSEA takes for {names[0]!r} "
                f"and GenePattern for {names[sorted(codes, key=int).index(codes[0])]!r}. Give "
                "--poor as a number, or write the classes' names in place of the numbers."
            )
    return Table(pd.DataFrame({"class": labels}, pd.Index(samples, name="sample")), source)
