"""SPSS, Stata and SAS files, and the value labels with which they name numeric codes."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from pyclassifiability.cohort.cells import as_text, is_missing, level_key
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.readers.source import Source, check_shape
from pyclassifiability.cohort.table import Table
from pyclassifiability.errors import InputError

_READERS = {
    "SPSS": "read_sav",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_TRANSPORT_RECORD_BYTES = 80
# Where code 1 has such a label, it cannot be assumed to mean the event or a poor outcome.
_FAVOURABLE = re.compile(
    r"\b(alive|living|surviv|censor|good|favou?rable|free|respon|remission|no\b)", re.IGNORECASE
)


def read_labelled(source: Source) -> Table:
    """The file's table, in which codes that it declares to be missing are missing."""
    import pyreadstat

    read = getattr(pyreadstat, _READERS[source.kind])
    # That format does not count its rows, so its length is the only sign of a loss.
    if source.kind == "SAS transport" and source.size % _TRANSPORT_RECORD_BYTES:
        raise source.damaged("it ends within a record")
    try:
        with source.reading():
            frame, metadata = read(source.path)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise source.damaged(error) from None
    check_shape(source.name, *frame.shape)
    return with_value_labels(Table(frame, source.name), metadata.variable_value_labels)


def with_value_labels(table: Table, declared: Mapping[str, Mapping[float, str]]) -> Table:
    """The table with the labels of each numeric column that has one for every value.

    A code with a label such as 'unknown' is missing, as that word would be. A column with other
    values beside the labelled ones is a measurement.
    """
    frame, complete = table.frame.copy(deep=False), {}
    for name, labels in declared.items():
        found = table.matches(name)
        if len(found) != 1 or not pd.api.types.is_any_real_numeric_dtype(
            frame[name].infer_objects()
        ):
            continue
        gaps = [code for code, label in labels.items() if label.strip() and is_missing(label)]
        frame[name] = frame[name].infer_objects().mask(frame[name].isin(gaps))
        named = {
            code: labels.get(code, "").strip() for code in sorted(frame[name].dropna().unique())
        }
        if named and all(named.values()):
            complete[name] = {float(code): label for code, label in named.items()}
    return replace(table, frame=frame, value_labels=complete)


def apply_value_labels(table: Table, options: CohortOptions) -> Table:
    """Labelled columns as factors of their labels; the outcome so, or by its codes, as stated."""
    if not table.value_labels:
        return table
    events = (*options.event_value, *options.competing_value, *options.censored_value)
    outcomes = {options.outcome: (*options.poor, *options.good), options.event: events}
    stated = {
        table.frame.columns[j]: values
        for name, values in outcomes.items()
        if name is not None
        for j in table.matches(name)
    }
    frame, notes = table.frame.copy(deep=False), []
    for name, labels in table.value_labels.items():
        if name in stated and _is_stated_by_code(labels, stated[name], name, table):
            meanings = ", ".join(f"{as_text(code)} is {label!r}" for code, label in labels.items())
            notes.append(f"In column {name!r} of {table.source}, {meanings}.")
        else:
            frame[name] = frame[name].map(labels).astype("category")
    return replace(table, frame=frame).noting(*notes)


def _is_stated_by_code(
    labels: Mapping[float, str], values: tuple[str, ...], name: str, table: Table
) -> bool:
    if not values:
        return labels.keys() <= {0, 1} and not _FAVOURABLE.search(labels.get(1, ""))
    stated = set(map(level_key, values))
    by_code = {code for code in labels if as_text(code) in stated}
    by_label = {code for code, label in labels.items() if level_key(label) in stated}
    if by_code and by_label and by_code != by_label:
        raise InputError(
            f"The values given for column {name!r} of {table.source} are partly its codes and "
            "partly their labels. Give one or the other, or save the column without labels."
        )
    return bool(by_code)
