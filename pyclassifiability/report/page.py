"""A result as HTML: the whole report, or its main tables for a notebook."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from pyclassifiability.analyses.added_value.model_tables import RATIO_NAMES
from pyclassifiability.analyses.result import Result
from pyclassifiability.cohort.wording import counted
from pyclassifiability.report import cells, labels
from pyclassifiability.report.baseline import baseline
from pyclassifiability.report.catalogue import kind_of
from pyclassifiability.report.figures.groups import MOST_GROUPS


def report_page(result: Result, drawings: Mapping[str, str | None]) -> str:
    """One file that loads nothing. ``drawings`` holds each figure's SVG, or None if it failed."""
    inline = {name: svg and _inline(svg) for name, svg in drawings.items()}
    return _render(result, "report.html", figures=inline, baseline=baseline(result.cohort))


def notebook_page(result: Result) -> str:
    figures = list(kind_of(type(result)).figures_of(result))
    tables = [field for name, field in result.table_names().items() if name in result.tables()]
    return _render(result, "notebook.html", figures=figures, tables=tables)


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
def _environment() -> jinja2.Environment:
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
    }
    return environment
