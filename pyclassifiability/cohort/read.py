"""Files in, a cohort out."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pyclassifiability.arrays import release_freed_memory
from pyclassifiability.cohort.cells import Mark, as_text
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.readers.labelled import apply_value_labels
from pyclassifiability.cohort.readers.portals import join_samples, with_samples_in_rows
from pyclassifiability.cohort.readers.source import File, Source
from pyclassifiability.cohort.readers.tables import read_clinical, read_expression
from pyclassifiability.cohort.table import Table

Data = File | pd.DataFrame

_MARKS: dict[str | None, Mark] = {"point": ".", "comma": ","}


def read_cohort(expression: Data | None, clinical: Data, **options: Any) -> Cohort:
    """Read a cohort from files.

    Parameters
    ----------
    expression, clinical : path or DataFrame
        CSV or TSV (compressed too), Excel, Parquet, GCT, a GEO series matrix, cBioPortal's files,
        SDRF, .rds, .RData, SPSS, Stata, SAS or AnnData. One file may be both. ``expression`` may
        be None.
    sample_table : path, optional
        cBioPortal's table of samples, to join to ``clinical``, its table of patients.
    sheet, expression_sheet : str, optional
        The worksheet, R object, assay or layer to read, where a file holds several.
    decimal : {"point", "comma"}, optional
        The decimal mark, where a file leaves it open.
    **options
        The options of `Cohort`.
    """
    inputs = read_inputs(expression, clinical, CohortOptions.of(**options))
    cohort = Cohort(inputs.expression, inputs.clinical, **options)
    cohort.checksums = inputs.checksums()
    del inputs
    release_freed_memory()
    return cohort


def read_table(path: File) -> pd.DataFrame:
    """A small table in any supported format, with every cell as text and none as missing."""
    source = Source(path)
    frame = read_clinical(source, CohortOptions()).frame
    return frame if source.kind in ("text", "workbook") else frame.astype(object).map(as_text)


@dataclass(frozen=True)
class Inputs:
    """The tables as read, before they are matched, and the files that they came from."""

    expression: Table | None
    clinical: Table
    sources: dict[str, Source]

    def checksums(self) -> dict[str, str]:
        return {role: source.checksum() for role, source in self.sources.items()}


def read_inputs(expression: Data | None, clinical: Data, options: CohortOptions) -> Inputs:
    given = {"expression": expression, "clinical": clinical, "sample_table": options.sample_table}
    sources = {
        role: Source(data)
        for role, data in given.items()
        if data is not None and not isinstance(data, pd.DataFrame)
    }
    decimal = _MARKS.get(options.decimal)
    values = None
    if isinstance(expression, pd.DataFrame):
        options.refuse(["expression_sheet"], "on a data frame")
        values = Table(expression, "the expression table")
    elif expression is not None:
        values = read_expression(sources["expression"], options, decimal)
    if isinstance(clinical, pd.DataFrame):
        options.refuse(["sheet"], "on a data frame")
        table = Table(clinical)
    else:
        table = read_clinical(sources["clinical"], options, values)
    if options.sample_table is not None:
        samples = read_clinical(sources["sample_table"], CohortOptions())
        table = join_samples(table, samples, options.patient_column, options.id_column)
    table = apply_value_labels(replace(table, decimal=decimal or table.decimal), options)
    return Inputs(values, with_samples_in_rows(table, options.columns()), sources)
