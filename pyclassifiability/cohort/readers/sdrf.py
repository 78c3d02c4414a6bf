"""ArrayExpress's sample and data relationship format."""

import re
from dataclasses import replace

import pandas as pd

from pyclassifiability.cohort.cells import name_key
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import unused_name

_WRAPPED = re.compile(r"(characteristics|factor ?value)\s*\[(.+)\]", re.IGNORECASE)
_BOOKKEEPING = ("protocolref", "termsourceref", "termaccessionnumber")


def is_sdrf(table: Table) -> bool:
    names = [str(name) for name in table.frame.columns]
    return "sourcename" in map(name_key, names) and any(map(_WRAPPED.fullmatch, names))


def tidy_sdrf(table: Table) -> Table:
    """'Characteristics [age]' as 'age', and one row for a source that is listed once per file."""
    columns: dict[str, int] = {}
    traits = []
    for j, heading in enumerate(map(str, table.frame.columns)):
        wrapped = _WRAPPED.fullmatch(heading)
        # A factor value that repeats a characteristic keeps its full heading.
        if wrapped and name_key(wrapped[2]) not in map(name_key, columns):
            columns[wrapped[2].strip()] = j
            traits.append(j)
        elif name_key(heading) not in _BOOKKEEPING:
            columns[unused_name(heading, columns)] = j
    repeated = table.frame.iloc[:, [table.position("Source Name"), *traits]].duplicated()
    frame = table.frame.iloc[:, list(columns.values())].set_axis(pd.Index(columns), axis="columns")
    table = replace(table, frame=frame).take(~repeated.to_numpy())
    if repeated.any():
        return table.noting(
            f"{table.source} lists some sources more than once, alike in every characteristic. "
            "The first row of each was kept."
        )
    return table
