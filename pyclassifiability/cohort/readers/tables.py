"""Any supported file as a clinical or an expression table."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pyclassifiability.cohort.cells import Mark
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.readers import genepattern, geo
from pyclassifiability.cohort.readers.frames import read_anndata, read_parquet, read_r_file
from pyclassifiability.cohort.readers.labelled import read_labelled
from pyclassifiability.cohort.readers.layout import (
    Sheet,
    skip_clinical_subheadings,
    skip_matrix_subheadings,
    text_table,
)
from pyclassifiability.cohort.readers.matrix import read_matrix, read_text_matrix
from pyclassifiability.cohort.readers.portals import is_sdrf, tidy_sdrf
from pyclassifiability.cohort.readers.sheets import open_text, open_worksheet
from pyclassifiability.cohort.readers.source import (
    FEW_COLUMNS,
    HOW_TO_MERGE,
    MAX_CLINICAL_CELLS,
    Source,
    check_limit,
)
from pyclassifiability.cohort.table import Table
from pyclassifiability.errors import InputError

# The columns of one sample's file from GDC's STAR, Salmon, kallisto and RSEM.
_ONE_SAMPLE = (
    {"unstranded", "stranded_first"},
    {"EffectiveLength", "NumReads"},
    {"eff_length", "est_counts"},
    {"effective_length", "expected_count"},
)


def read_clinical(source: Source, options: CohortOptions, expression: Table | None = None) -> Table:
    """One row per sample. A class file takes its ids from ``expression``."""
    if source.kind not in ("workbook", "RDS", "RData"):
        options.refuse(["sheet"], f"on {source.name}, which holds one clinical table")
    match source.kind:
        case "Parquet":
            return read_parquet(source)
        case "RDS" | "RData":
            return read_r_file(source, "clinical", options.sheet, "--sheet")
        case "SPSS" | "Stata" | "SAS" | "SAS transport":
            return read_labelled(source)
        case "AnnData":
            return read_anndata(source, "clinical", None)
        case "workbook":
            return _clinical_table(open_worksheet(source, options.sheet, "--sheet"))
        case "text":
            return _read_clinical_text(source, options, expression)


def _read_clinical_text(source: Source, options: CohortOptions, expression: Table | None) -> Table:
    with _peeked(source) as (start, lines):
        if start and geo.is_series_matrix(start[0]):
            return geo.read_characteristics(lines, source.name)
        if size := genepattern.gct_size(start):
            return genepattern.read_gct_samples(source, lines, size)
        rows = source.count_lines()
        if genepattern.is_cls(start):
            return genepattern.read_cls(list(lines), source.name, expression, options)
        sheet = open_text(lines, source.name)[0]
        # An expression matrix given in the clinical table's place would take minutes as text.
        if len(sheet.names) > FEW_COLUMNS:
            cells = rows * len(sheet.names)
            check_limit(source.name, cells, MAX_CLINICAL_CELLS, "cells of clinical data")
        return _clinical_table(sheet)


def _clinical_table(sheet: Sheet) -> Table:
    skip_clinical_subheadings(sheet)
    table = text_table(sheet)
    return tidy_sdrf(table) if is_sdrf(table) else table


def read_expression(source: Source, options: CohortOptions, decimal: Mark | None) -> Table:
    """Numbers, with ids and any annotation as columns of text, in the file's orientation."""
    name = options.expression_sheet
    match source.kind:
        case "Parquet":
            _refuse_choice(source, options)
            return read_parquet(source)
        case "RDS" | "RData":
            return read_r_file(source, "expression", name, "--expression-sheet")
        case "SPSS" | "Stata" | "SAS" | "SAS transport":
            _refuse_choice(source, options)
            return read_labelled(source)
        case "AnnData":
            return read_anndata(source, "expression", name)
        case "workbook":
            sheet = open_worksheet(source, name, "--expression-sheet")
            _find_values(sheet, None)
            return read_matrix(sheet, decimal)
        case "text":
            return _read_expression_text(source, options, decimal)


def _read_expression_text(source: Source, options: CohortOptions, decimal: Mark | None) -> Table:
    with _peeked(source) as (start, lines):
        if start and geo.is_series_matrix(start[0]):
            _refuse_choice(source, options)
            return geo.read_series_values(source, lines, decimal)
        if size := genepattern.gct_size(start):
            _refuse_choice(source, options)
            return genepattern.read_gct_values(source, lines, size, decimal)
        sheet, dialect = open_text(lines, source.name)
        _find_values(sheet, options.expression_sheet)
        if not sheet.unwanted_columns:
            _refuse_choice(source, options)
        return read_text_matrix(source, sheet, dialect, decimal)


def _find_values(sheet: Sheet, quantity: str | None) -> None:
    if any(columns.issubset(sheet.names) for columns in _ONE_SAMPLE):
        raise InputError(f"{sheet.source} holds the counts of one sample. {HOW_TO_MERGE}")
    skip_matrix_subheadings(sheet, quantity)


def _refuse_choice(source: Source, options: CohortOptions) -> None:
    options.refuse(["expression_sheet"], f"on {source.name}, which holds one expression table")


@contextmanager
def _peeked(source: Source) -> Iterator[tuple[list[str], Iterator[str]]]:
    """The first few lines, which show the format, and all the lines."""
    with closing(source.lines()) as rest:
        start = list(itertools.islice(rest, 3))
        yield start, itertools.chain(start, rest)
