"""Any supported file as a clinical or an expression table."""

import itertools
from contextlib import closing

from pyclassifiability.cohort.cells import Mark
from pyclassifiability.cohort.readers import genepattern, geo
from pyclassifiability.cohort.readers.frames import read_parquet, read_r_file
from pyclassifiability.cohort.readers.layout import Sheet, text_table
from pyclassifiability.cohort.readers.matrix import read_matrix, read_text_matrix
from pyclassifiability.cohort.readers.portals import is_sdrf, tidy_sdrf
from pyclassifiability.cohort.readers.sheets import open_text, open_worksheet
from pyclassifiability.cohort.readers.source import (
    FEW_COLUMNS,
    MAX_CLINICAL_CELLS,
    Source,
    check_limit,
)
from pyclassifiability.cohort.table import Table
from pyclassifiability.errors import InputError


def read_clinical(
    source: Source, sheet: str | None = None, expression: Table | None = None
) -> Table:
    """One row per sample. A class file takes its ids from ``expression``."""
    match source.kind:
        case "parquet":
            return read_parquet(source)
        case "rds" | "rdata":
            return read_r_file(source, "clinical", sheet, "--sheet")
        case "workbook":
            table = text_table(open_worksheet(source, sheet, "--sheet"))
        case "text":
            table = _read_clinical_text(source, expression)
    return tidy_sdrf(table) if is_sdrf(table) else table


def _read_clinical_text(source: Source, expression: Table | None) -> Table:
    with closing(source.lines()) as rest:
        start = list(itertools.islice(rest, 3))
        lines = itertools.chain(start, rest)
        if start and geo.is_series_matrix(start[0]):
            return geo.read_characteristics(lines, source.name)
        rows = source.count_lines()
        if genepattern.is_cls(start):
            return genepattern.read_cls(list(lines), source.name, expression)
        sheet = open_text(lines, source.name)[0]
        # An expression matrix given in the clinical table's place would take minutes as text.
        if len(sheet.names) > FEW_COLUMNS:
            cells = rows * len(sheet.names)
            check_limit(source.name, cells, MAX_CLINICAL_CELLS, "cells of clinical data")
        return text_table(sheet)


def read_expression(source: Source, sheet: str | None, decimal: Mark | None) -> Table:
    """Numbers, with ids and any annotation as columns of text, in the file's orientation."""
    match source.kind:
        case "parquet":
            return read_parquet(source)
        case "rds" | "rdata":
            return read_r_file(source, "expression", sheet, "--expression-sheet")
        case "workbook":
            return read_matrix(open_worksheet(source, sheet, "--expression-sheet"), decimal)
        case "text":
            return _read_expression_text(source, decimal)


def _read_expression_text(source: Source, decimal: Mark | None) -> Table:
    with closing(source.lines()) as rest:
        start = list(itertools.islice(rest, genepattern.GCT_PREAMBLE_LINES))
        lines, skipped = itertools.chain(start, rest), 0
        is_geo = bool(start) and geo.is_series_matrix(start[0])
        gct = genepattern.gct_size(start)
        if is_geo:
            skipped = len(geo.read_preamble(lines))
        elif gct:
            skipped = len(list(itertools.islice(lines, genepattern.GCT_PREAMBLE_LINES)))
        sheet, dialect = open_text(lines, source.name, skipped)
        if is_geo and len(sheet.head) < 2:
            raise InputError(
                f"{source.name} has no expression values, as is usual for sequencing. Use it as "
                "the clinical file, and the series' supplementary file for expression."
            )
        _skip_subheadings(sheet, gct.annotation_rows if gct else 0)
        table = read_text_matrix(source, sheet, dialect, decimal)
    if gct:
        gct.check(table)
    return table


def _skip_subheadings(sheet: Sheet, count: int) -> None:
    """Pass over GCT 1.3's sample annotations, or ArrayExpress's row of quantitation types."""
    if sheet.head and sheet.head[0].cells[0].endswith(" REF"):
        count = 1
    sheet.head += itertools.islice(sheet.rest, count)
    if skipped := sheet.head[:count]:
        sheet.header = sheet.header._replace(number=skipped[-1].number)
        del sheet.head[:count]
