"""Formats that hold typed columns: Parquet, R's .rds and .RData, and AnnData."""

import warnings
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyclassifiability.cohort.readers.labelled import with_value_labels
from pyclassifiability.cohort.readers.source import (
    MAX_CELLS,
    Source,
    check_limit,
    check_shape,
)
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError

Part = Literal["expression", "clinical"]


def read_parquet(source: Source) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with source.reading(), pq.ParquetFile(source.path) as file:
            check_shape(source.name, file.metadata.num_rows, file.metadata.num_columns)
            flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
            return Table(file.read(flat).to_pandas(), source.name)
    except pa.ArrowException as error:
        raise source.damaged(error) from None


def read_r_file(source: Source, part: Part, name: str | None, flag: str) -> Table:
    """One table from a file of R objects; ``name`` picks an object or an assay."""
    from r_bridge import RError, RUnavailableError
    from r_bridge.files import read_r_table

    check_limit(source.name, source.size, 8 * MAX_CELLS, "bytes")
    try:
        found = read_r_table(source.path, source.kind == "RData", part, name)
    except RUnavailableError:
        raise
    except RError as error:
        raise source.damaged(error) from None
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
        frame = pd.DataFrame(dict(enumerate(map(_r_column, found.columns))), index)
        frame = frame.astype(dict.fromkeys(found.factors, "category"))
    frame.columns = pd.Index(found.column_names, dtype=object)
    check_shape(source.name, *frame.shape)
    notes = (f"Read {found.name!r} from {source.name}.",) if found.name else ()
    factors = {sample.strip(): x for sample, x in found.normalisation_factors.items()}
    table = Table(frame, source.name, notes=notes, normalisation_factors=factors)
    return with_value_labels(table, found.value_labels)


def _r_column(column: Any) -> Any:
    if isinstance(column, np.ma.MaskedArray):
        return pd.arrays.IntegerArray(column.data, np.ma.getmaskarray(column))
    return column


def read_anndata(source: Source, part: Part, layer: str | None) -> Table:
    """The samples' annotation, or one matrix with its genes in rows. The rest is left unread."""
    try:
        import anndata.io
        import h5py  # type: ignore[import-untyped]
    except ImportError:
        raise InputError(
            f"{source.name} looks like an AnnData file, which needs the anndata package. "
            "Install it with: pip install 'pyclassifiability[anndata]'"
        ) from None

    def read(key: str) -> Any:
        try:
            with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
                return anndata.io.read_elem(file[key])
        except Exception as error:  # anndata and h5py have no common class of errors.
            raise source.damaged(error) from None

    with source.reading(), h5py.File(source.path, "r") as file:
        if "obs" not in file or "var" not in file:
            raise InputError(f"{source.name} is HDF5 but not AnnData. Save it as .h5ad or CSV.")
        samples = _annotation(read("obs"))
        if part == "clinical":
            return Table(samples, source.name)
        keys = {"X": "X", "raw": "raw/X"} | {
            name: f"layers/{name}" for name in file.get("layers", ())
        }
        keys = {name: key for name, key in keys.items() if key in file}
        name = _chosen_layer(list(keys), layer, source)
        genes = _annotation(read("raw/var" if keys[name] == "raw/X" else "var"))
        check_shape(source.name, len(genes), len(samples))
        matrix = read(keys[name])
    if np.shape(matrix) != (len(samples), len(genes)):
        raise source.damaged(
            f"{name} does not have a row for each sample and a column for each gene"
        )
    values = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    numbers = pd.DataFrame(values.T, columns=samples.index.astype(object), copy=False)
    names = genes.select_dtypes(exclude=["number", "bool"]).reset_index(drop=True)
    frame = pd.concat([names, numbers], axis="columns").set_axis(genes.index)
    others = [other for other in keys if other != name]
    note = f"Read {name!r} from {source.name}; --expression-sheet chooses {listed(others)} instead."
    return Table(frame, source.name, notes=(note,) if others else ())


def _annotation(stored: Any) -> pd.DataFrame:
    """AnnData's obs or var, which early versions store as plain columns with the ids first."""
    if isinstance(stored, pd.DataFrame):
        return stored
    frame = pd.DataFrame(stored).map(
        lambda cell: cell.decode() if isinstance(cell, bytes) else cell
    )
    return frame.set_index("_index" if "_index" in frame else frame.columns[0])


def _chosen_layer(names: list[str], asked: str | None, source: Source) -> str:
    if not names:
        raise InputError(f"{source.name} holds no expression table. Save it with X or a layer.")
    name = asked or (names[0] if len(names) == 1 else "X")
    if name not in names:
        raise InputError(
            f"{source.name} holds {listed(names, 20)}. Choose one with --expression-sheet."
        )
    return name
