"""Another cohort's names, codes, units and platform, put in the terms of a saved model."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyclassifiability.cohort.cells import as_text, level_key, read_number
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.translation_options import Translation
from pyclassifiability.errors import InputError
from pyclassifiability.options import declared, flag

_EQUALS = re.compile(r"(?<![<>])=")  # A level may be '>=2'.


def translated(table: Table, translation: Translation) -> Table:
    """Return the table renamed, recoded and multiplied."""
    if translation.rename:
        table = _renamed(table, _pairs("rename", translation.rename))
    codes: dict[str, dict[str, str]] = defaultdict(dict)
    for theirs, ours in _pairs("recode", translation.recode).items():
        name, code = _column_and_code(table, theirs)
        codes[name][level_key(code)] = ours
    for name, new in codes.items():
        table = _with_column(table, name, _recoded(table, name, new))
    for name, text in _pairs("multiply", translation.multiply).items():
        if not 0 < (factor := read_number(text, ".") or 0) < np.inf:
            raise InputError(f"--multiply needs a number above 0 for {name!r}, not {text!r}.")
        values = table.numbers(table.column(column_named(table, name))) * factor
        # Without this, 2.3 cm would be a hair under 23 mm, on the wrong side of a cut.
        table = _with_column(table, name, [float(f"{x:.12g}") for x in values])
    return table


def column_named(table: Table, name: str) -> str:
    """Return the table's spelling of a column that the model needs."""
    with remedy(f"If it has another name, give --rename {f'THEIRS={name}'!r}."):
        return table.heading(table.position(name))


@contextmanager
def remedy(advice: str) -> Iterator[None]:
    """Add this advice to any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error.with_flags} {advice}") from None


def _pairs(option: str, texts: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        left, *right = map(str.strip, _EQUALS.split(text, maxsplit=1))
        if not left or not right or not (right[0] or option == "recode"):
            form = declared(Translation)[option].metavar
            raise InputError(f"{flag(option)} takes pairs of the form {form}, not {text!r}.")
        if pairs.setdefault(left, right[0]) != right[0]:
            raise InputError(f"{flag(option)} has {left!r} twice. Keep one.")
    return pairs


def _renamed(table: Table, names: dict[str, str]) -> Table:
    """A column that already has one of the new names gives way."""
    for theirs, ours in names.items():
        if not table.matches(theirs) and table.matches(ours):
            raise InputError(
                f"{table.source} has no column {theirs!r}. In --rename its own name comes first, "
                f"as in {f'{ours}={theirs}'!r}."
            )
    new = {table.position(theirs): ours for theirs, ours in names.items()}
    if len(set(new.values())) < len(new):
        raise InputError("--rename gives two columns the same name. Keep one.")
    displaced = {j for ours in new.values() for j in table.matches(ours)} - new.keys()
    kept = [j for j in range(table.frame.shape[1]) if j not in displaced]
    headings = {j: new.get(j, table.heading(j)) for j in kept}
    known = table.value_labels
    labels = {name: known[x] for j, name in headings.items() if (x := table.heading(j)) in known}
    frame = table.frame.iloc[:, kept].set_axis(list(headings.values()), axis=1)
    return replace(table, frame=frame, value_labels=labels)


def _column_and_code(table: Table, text: str) -> tuple[str, str]:
    """Either may hold a colon, as GEO's 'er:ch1' and cBioPortal's '1:DECEASED' do."""
    splits = [(text[: x.start()], text[x.end() :]) for x in re.finditer(":", text)]
    if not splits:
        raise InputError(f"--recode needs the column before {text!r}, as in 'er:pos=1'.")
    name, code = next((each for each in splits[::-1] if table.matches(each[0])), splits[0])
    return column_named(table, name), code


def _recoded(table: Table, name: str, new: dict[str, str]) -> list[str]:
    """A labelled value is known by its label or by its code."""
    column = table.column(name)
    cells = zip(map(as_text, column), map(as_text, table.coded(column)), strict=True)
    return [new.get(level_key(cell), new.get(level_key(code), cell)) for cell, code in cells]


def _with_column(table: Table, name: str, values: list[Any]) -> Table:
    frame = table.frame.copy(deep=False)
    frame.isetitem(table.position(name), pd.Series(values).to_numpy())
    return replace(table, frame=frame)
