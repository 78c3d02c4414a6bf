"""What a result can do in users' hands: be saved with its report, drawn, or shown in a notebook."""

import re
from collections.abc import Mapping
from functools import cache, partial
from operator import methodcaller
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from pyclassifiability.analyses.added_value.model_tables import RATIO_NAMES
from pyclassifiability.analyses.result import Result
from pyclassifiability.cohort.cells import write_csv
from pyclassifiability.cohort.wording import counted
from pyclassifiability.errors import ClassifiabilityError, InputError
from pyclassifiability.report import cells, labels
from pyclassifiability.report.catalogue import kind_of
from pyclassifiability.report.for_whom_figures import MOST_VARIABLES
from pyclassifiability.report.risk_figures import MOST_GROUPS
from pyclassifiability.report.style import as_svg
from pyclassifiability.storage.folder import FileWriter, ResultFolder, holding

if TYPE_CHECKING:
    import jinja2

_REPORT, _FIGURE = "report.html", "figures/{}.svg"


class ReportError(ClassifiabilityError):
    """The results were saved, but the report or one of its figures was not."""


def figure_names(result: Result) -> list[str]:
    return list(kind_of(type(result)).figures_of(result))


def plot(result: Result, figure: str | None, ax: Any, options: Mapping[str, Any]) -> Any:
    functions = kind_of(type(result)).every_figure()
    if (figure := figure or figure_names(result)[0]) not in functions:
        raise InputError(f"figure must be one of {', '.join(functions)}; not {figure!r}.")
    return functions[figure](result, ax, **options)


def check_folder(kind: type[Result], directory: str | PathLike[str]) -> None:
    """Refuse a folder that such a result could not be saved to, before the work is done."""
    tables = [f"{name}.csv" for name in kind.table_names()]
    figures = map(_FIGURE.format, kind_of(kind).every_figure())
    names = [*tables, *kind_of(kind).other_files, _REPORT, *figures]
    ResultFolder(directory, kind.analysis).check(names)


def save(result: Result, directory: str | PathLike[str]) -> None:
    """Write the tables and run.json in place of an earlier run's, then the report and figures."""
    tables: dict[str, FileWriter] = {
        f"{name}.csv": partial(write_csv, table) for name, table in result.tables().items()
    }
    folder = ResultFolder(directory, result.analysis)
    saved = f"Every computed result is saved in {folder.path}, but"
    with holding(folder.path):
        folder.replace(result.run, tables | result.other_files())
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
    drawings: dict[str, str | None] = {}
    failures = {}
    for name, draw in kind_of(type(result)).figures_of(result).items():
        try:
            drawings[name] = as_svg(partial(draw, result), name)
        except Exception as error:
            drawings[name], failures[name] = None, error
    texts = {_FIGURE.format(name): svg for name, svg in drawings.items() if svg}
    texts[_REPORT] = report_page(result, drawings)
    folder.add({name: methodcaller("write_text", text, "utf-8") for name, text in texts.items()})
    return failures


def report_page(result: Result, drawings: Mapping[str, str | None]) -> str:
    """One file that loads nothing. ``drawings`` holds each figure's SVG, or None if it failed."""
    inline = {name: svg and _inline(svg) for name, svg in drawings.items()}
    return _render(result, "report.html", figures=inline, baseline=cells.baseline(result.cohort))


def notebook_view(result: Result) -> str:
    tables = [field for name, field in result.table_names().items() if name in result.tables()]
    return _render(result, "notebook.html", figures=figure_names(result), tables=tables)


def _render(result: Result, layout: str, **context: Any) -> str:
    kind, cohort = kind_of(type(result)), result.cohort
    template = _environment().get_template(kind.template)
    return template.render(
        layout=layout,
        result=result,
        cohort=cohort,
        options=result.run["options"],
        answer=kind.answer(result),
        outcome=str(cohort.outcome),
        simulated=cohort.simulated,
        **context,
    )


def _inline(svg: str) -> Markup:
    """Without the XML prologue, or the ids of groups, which every figure repeats."""
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def _rows(table: pd.DataFrame, **equal: object) -> list[Any]:
    """A table's rows as dicts; only those whose columns have the given values."""
    rows = table.to_dict("records")
    return [row for row in rows if all(row[column] == value for column, value in equal.items())]


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (cells.number, cells.share, cells.p_value, cells.measured, cells.without_ids, counted)
    environment.filters |= {function.__name__: function for function in filters} | {"rows": _rows}
    environment.globals |= {
        "limits": cells.limits,
        "labels": labels,
        "RATIO_NAMES": RATIO_NAMES,
        "MOST_GROUPS": MOST_GROUPS,
        "MOST_VARIABLES": MOST_VARIABLES,
    }
    return environment
