"""A saved result as files for R."""

from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from pyclassifiability.analyses.verify.plain_script import script_files
from pyclassifiability.analyses.verify.saved_run import SavedRun
from pyclassifiability.cohort.read import read_table
from pyclassifiability.storage.folder import (
    PACKAGE,
    RUN_FORMAT,
    FileWriter,
    ResultFolder,
    damaged,
    read_document,
    read_record,
    refuse_changed,
)
from r_bridge.files import write_data_frame

# Ids and names stay text even where they look like numbers.
_NAMES = {"sample", "gene", "variable", "router", "level", "group", "term"}


def export(directory: str | PathLike[str], destination: str | PathLike[str]) -> None:
    """Write each table of a saved result as an .rds data frame, under ``results/``.

    For a comparison, also write the analysed cohort, the folds and the plain R script, so that
    ``Rscript plain.R`` in ``destination`` repeats the paper's models with R alone.
    A folder is refused if any of its tables has changed since the run.

    Parameters
    ----------
    directory
        Where the result was saved.
    destination
        The folder for R.

    Examples
    --------
    >>> pc.compare(pc.simulate(genes=50), models=["expression"], k=2, repeats=1, jobs=1).save("run")
    >>> pc.export("run", "for-r")
    >>> Path("for-r/results/summary.rds").exists()
    True
    """
    directory = Path(directory)
    record = read_record(directory)
    tables = [name for name in record.files if name.endswith(".csv")]
    refuse_changed(directory, record, tables)
    files: dict[str, FileWriter] = {
        f"results/{Path(name).stem}.rds": partial(_write_rds, directory / name) for name in tables
    }
    if record.analysis == "compare":
        run = SavedRun.read(directory)
        refuse_changed(directory, record, run.edited_files())
        if edit := run.edited_option():
            raise damaged(directory, edit.rstrip("."))
        if len(run.unchecked) < len(run.models):
            files |= script_files(
                run.study, run.genes, run.splits, run.scripted_models(), run.switches
            )
    source = {key: value for key, value in read_document(directory).items() if key != "files"}
    about = {"package": PACKAGE, "format": RUN_FORMAT, "analysis": "export"}
    ResultFolder(destination, "export").replace(about | {"source": source}, files)


def _write_rds(table: Path, path: Path) -> None:
    columns = read_table(table).items()
    write_data_frame({str(name): _typed(str(name), cells) for name, cells in columns}, path)


def _typed(name: str, cells: pd.Series) -> object:
    given = cells[cells != ""]
    if name not in _NAMES:
        if len(given) == len(cells) > 0 and given.isin(["True", "False"]).all():
            return (cells == "True").to_numpy()
        if pd.to_numeric(given, errors="coerce").notna().all():
            return cells.replace("", "nan").to_numpy(dtype=object).astype(float)
    return cells.tolist()
