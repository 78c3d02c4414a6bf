"""Formats that hold typed columns: Parquet, and R's .rds and .RData."""

from typing import Literal

import numpy as np
import pandas as pd

from pyclassifiability.cohort.readers.source import (
    MAX_CELLS,
    Source,
    check_limit,
    check_shape,
)
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError


def read_parquet(source: Source) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with source.reading(), pq.ParquetFile(source.path) as file:
            check_shape(source.name, file.metadata.num_rows, file.metadata.num_columns)
            flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
            return Table(file.read(flat).to_pandas(), source.name)
    except pa.ArrowException as error:
        raise InputError(
            f"{source.name} cannot be read as Parquet ({error}). Export it again."
        ) from None


def read_r_file(
    source: Source, part: Literal["expression", "clinical"], name: str | None, flag: str
) -> Table:
    """One table from a file of R objects; ``name`` picks an object or an assay."""
    from r_bridge import RError, RUnavailableError
    from r_bridge.files import read_r_table

    check_limit(source.name, source.size, 8 * MAX_CELLS, "bytes")
    try:
        found = read_r_table(source.path, source.kind == "rdata", part, name)
    except RUnavailableError:
        raise
    except RError as error:
        raise InputError(f"{source.name} cannot be read ({error}). Save it again.") from None
    if isinstance(found, list):
        if found:
            raise InputError(f"{source.name} holds {listed(found, 20)}. Choose one with {flag}.")
        raise InputError(
            f"{source.name} holds no {part} table. Save a matrix, data frame, ExpressionSet, "
            "SummarizedExperiment or EList, with any assay as an ordinary matrix."
        )
    index = None if found.row_names is None else pd.Index(found.row_names, dtype=object)
    if isinstance(found.columns, np.ndarray):
        frame = pd.DataFrame(found.columns, index, copy=False)
    else:
        frame = pd.DataFrame(dict(enumerate(found.columns)), index)
        frame = frame.astype(dict.fromkeys(found.factors, "category"))
    frame.columns = pd.Index(found.column_names, dtype=object)
    check_shape(source.name, *frame.shape)
    notes = (f"Read {found.name!r} from {source.name}.",) if found.name else ()
    return Table(frame, source.name, notes=notes)
