"""What a result can do beyond holding numbers: be saved, and be shown."""

from functools import partial
from os import PathLike

from pyclassifiability.analyses.result import FileWriter, Result
from pyclassifiability.cohort.spreadsheet import write_csv
from pyclassifiability.report.folder import ResultFolder


def check_folder(kind: type[Result], directory: str | PathLike[str]) -> None:
    """Refuse a folder that such a result could not be saved to, before the work is done."""
    ResultFolder(directory, kind.analysis).check(f"{name}.csv" for name in kind.table_names())


def save(result: Result, directory: str | PathLike[str]) -> None:
    """Write the tables and run.json, in place of an earlier run's."""
    tables: dict[str, FileWriter] = {
        f"{name}.csv": partial(write_csv, table) for name, table in result.tables().items()
    }
    ResultFolder(directory, result.analysis).replace(result.run, tables | result.other_files())
