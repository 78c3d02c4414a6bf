"""What a result can do in users' hands: be saved, drawn, and shown in a notebook."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pyclassifiability.analyses.result import Result
from pyclassifiability.cohort.spreadsheet import write_csv
from pyclassifiability.errors import ClassifiabilityError, InputError
from pyclassifiability.report.catalogue import kind_of
from pyclassifiability.report.figures.style import as_svg
from pyclassifiability.storage.folder import FileWriter, ResultFolder, holding

REPORT = "report.html"


class ReportError(ClassifiabilityError):
    """The results were saved, but the report or one of its figures was not."""


def figure_names(result: Result) -> list[str]:
    return list(kind_of(type(result)).figures_of(result))


def plot(result: Result, figure: str | None, ax: Any, options: Mapping[str, Any]) -> Any:
    functions = kind_of(type(result)).every_figure()
    if (figure := figure or figure_names(result)[0]) not in functions:
        raise InputError(f"figure must be one of {', '.join(functions)}; not {figure!r}.")
    return functions[figure](result, ax, **options)


def notebook_view(result: Result) -> str:
    from pyclassifiability.report.page import notebook_page

    return notebook_page(result)


def check_folder(kind: type[Result], directory: str | PathLike[str]) -> None:
    """Refuse a folder that such a result could not be saved to, before the work is done."""
    tables = [f"{name}.csv" for name in kind.table_names()]
    figures = map(_figure_file, kind_of(kind).every_figure())
    names = [*tables, *kind_of(kind).other_files, REPORT, *figures]
    ResultFolder(directory, kind.analysis).check(names)


def save(result: Result, directory: str | PathLike[str]) -> None:
    """Write the tables and run.json in place of an earlier run's, then the report and figures."""
    tables: dict[str, FileWriter] = {
        f"{name}.csv": partial(write_csv, table) for name, table in result.tables().items()
    }
    folder = ResultFolder(directory, result.analysis)
    with holding(folder.path):
        folder.replace(result.run, tables | result.other_files())
        _save_report(result, folder)


def _save_report(result: Result, folder: ResultFolder) -> None:
    saved = f"Every computed result is saved in {folder.path}, but"
    try:
        failures = _add_report(result, folder)
    except InputError as error:
        raise InputError(f"{saved} the report is not. {error}") from error
    except Exception as error:
        raise ReportError(f"{saved} the report could not be made: {error!r}") from error
    if failures:
        causes = " and ".join(f"the figure {name} ({error!r})" for name, error in failures.items())
        raise ReportError(f"{saved} the report lacks {causes}.") from next(iter(failures.values()))


def _add_report(result: Result, folder: ResultFolder) -> dict[str, Exception]:
    """Write the report with whatever figures can be drawn, and return the others' errors."""
    from pyclassifiability.report.page import report_page

    drawings: dict[str, str | None] = {}
    failures = {}
    for name, draw in kind_of(type(result)).figures_of(result).items():
        try:
            drawings[name] = as_svg(partial(draw, result), name)
        except Exception as error:
            drawings[name], failures[name] = None, error
    texts = {_figure_file(name): svg for name, svg in drawings.items() if svg}
    texts[REPORT] = report_page(result, drawings)
    folder.add({name: partial(_write_text, text) for name, text in texts.items()})
    return failures


def _figure_file(name: str) -> str:
    return f"figures/{name}.svg"


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8")
