"""From outcome, time and event columns to each patient's outcome."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Ints
from pyclassifiability.cohort.cells import level_key
from pyclassifiability.cohort.encoding import as_factor
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.outcomes import (
    CENSORED,
    COMPETING,
    EVENT,
    Outcome,
)
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.times import read_times
from pyclassifiability.cohort.wording import counted, listed, name_words
from pyclassifiability.errors import InputError

_MISSING, _UNLISTED = -1, -2
# Names of columns in which 1 often marks the patients without the event.
_REVERSED = re.compile(r"censor|censur|cnsr|cens\b|\b(alive|living|survived|survivor)\b|free$")


@dataclass(frozen=True)
class StatedOutcome:
    """An outcome for every row, the rows where it is void by reason, and how codes were read."""

    outcome: Outcome
    exclusions: dict[str, Bools]
    notes: list[str]


def read_outcome(table: Table, options: CohortOptions) -> StatedOutcome:
    if options.outcome is not None:
        return _from_classes(table, options.outcome, options)
    assert options.time is not None
    assert options.event is not None
    return _from_follow_up(table, options.time, options.event, options)


def _from_classes(table: Table, name: str, options: CohortOptions) -> StatedOutcome:
    column = as_factor(table.column(name))
    poor = _stated_levels(table, column, options.poor, "--poor")
    good = _present(column, options.good) if options.good else _others(column, poor)
    if len(good) > 1 and not options.good:
        raise InputError(
            f"Column {name!r} of {table.source} has more than two classes: besides "
            f"{listed(poor)} there are {listed(good)}. List the good ones in --good "
            "(the rest are set aside), or more poor ones in --poor."
        )
    codes, note = _recode(column, {"poor": (1, poor), "good": (0, good)})
    exclusions = {f"{name} missing": codes == _MISSING}
    if options.good:
        exclusions[f"{name} neither poor nor good"] = codes == _UNLISTED
    return StatedOutcome(Outcome.two_classes(codes == 1), exclusions, [note])


def _from_follow_up(
    table: Table, time_name: str, event_name: str, options: CohortOptions
) -> StatedOutcome:
    status, note = _read_events(table, event_name, options)
    times = read_times(table, status, options)
    time, notes = times.values, [note, *times.notes]
    missing = f"{time_name} or {event_name} missing"
    unknown = np.isnan(time) | (status == _MISSING)
    if options.poor_before is None or options.good_after is None:
        exclusions = {"negative time": time < 0, missing: unknown}
        return StatedOutcome(Outcome("time to event", status, time), exclusions, notes)
    if (time >= 0).any():
        notes.append(f"Times run from {time[time >= 0].min():g} to {np.nanmax(time):g}.")
    poor = (status == EVENT) & (time < options.poor_before)
    good = time > options.good_after
    if options.good_without_event:
        good &= (status != EVENT) & ~unknown
    between = (
        f"neither an event before {options.poor_before:g} nor "
        f"{'event-free ' if options.good_without_event else ''}"
        f"follow-up beyond {options.good_after:g}"
    )
    exclusions = {"negative time": time < 0, missing: unknown & ~good, between: ~poor & ~good}
    return StatedOutcome(Outcome.two_classes(poor), exclusions, notes)


def _read_events(table: Table, name: str, options: CohortOptions) -> tuple[Ints, str]:
    column = as_factor(table.column(name))
    events = _stated_levels(table, column, options.event_value, "--event-value")
    competing = _present(column, options.competing_value)
    others = _others(column, events + competing)
    censored = _present(column, options.censored_value) if options.censored_value else others[:1]
    if unknown := [level for level in others if level not in censored]:
        row = int(np.argmax(column == unknown[-1]))
        raise InputError(
            f"{table.place(row, name)}: unknown event code {unknown[-1]!r}. The column holds "
            f"{listed(column.cat.categories)}. Put each code in --event-value, --censored-value "
            "or, for competing risks, --competing-value."
        )
    meanings = {"event": (EVENT, events), "competing event": (COMPETING, competing)}
    return _recode(column, meanings | {"censored": (CENSORED, censored)})


def _stated_levels(
    table: Table, column: pd.Series, values: tuple[str, ...], flag: str
) -> list[str]:
    """The levels that an option names. It may be left out for a 0/1 or true/false column."""
    levels = column.cat.categories
    where = f"Column {column.name!r} of {table.source}"
    if levels.empty:
        raise InputError(f"{where} is empty for the chosen patients. Name another column.")
    if not values:
        if _REVERSED.search(name_words(column.name)):
            raise InputError(
                f"{where} holds {listed(levels)}, and by its name may mark the patients who are "
                f"censored or well. Give {flag} to say which value marks the bad outcome."
            )
        keys = set(map(level_key, levels))
        if not (keys <= {"0", "1"} or keys <= {"false", "true"}):
            raise InputError(
                f"{where} holds {listed(levels)}, not just 0/1 or true/false. "
                f"Give {flag} to say which marks the bad outcome."
            )
        return _present(column, ("1", "true"))
    if found := _present(column, values):
        return found
    raise InputError(
        f"{where} has no patient with {listed(values)}. Give {flag} one of {listed(levels, 12)}."
    )


def _present(column: pd.Series, values: tuple[str, ...]) -> list[str]:
    # The command line splits at commas, and a value may hold one: 'Dead, melanoma'.
    keys = {level_key(value) for value in (*values, ", ".join(values))}
    return [level for level in column.cat.categories if level_key(level) in keys]


def _others(column: pd.Series, levels: list[str]) -> list[str]:
    """The remaining levels, commonest first."""
    return [str(level) for level in column.value_counts().index if level not in levels]


def _recode(column: pd.Series, meanings: dict[str, tuple[int, list[str]]]) -> tuple[Ints, str]:
    codes = np.where(column.isna(), _MISSING, _UNLISTED).astype(np.int64)
    parts = []
    for meaning, (code, levels) in meanings.items():
        for level in levels:
            rows = (column == level).to_numpy()
            if (codes[rows] != _UNLISTED).any():
                raise InputError(f"{level!r} in {column.name!r} is given two meanings. Keep one.")
            codes[rows] = code
            parts.append(f"{level!r} as {meaning} ({rows.sum()})")
    return codes, f"Column {column.name!r} was read: {', '.join(parts)}."


def censored_at(outcome: Outcome, limit: float) -> tuple[Outcome, str]:
    """End all follow-up at a time, and say so. An event at that very time still counts."""
    assert outcome.time is not None
    beyond = outcome.time > limit
    note = (
        f"Follow-up was censored at {limit:g} for {counted(int(beyond.sum()), 'patient')}, "
        f"which leaves out {counted(int((beyond & outcome.poor).sum()), 'later event')}."
    )
    status = np.where(beyond, CENSORED, outcome.status)
    return Outcome.over_time(np.minimum(outcome.time, limit), status), note


def check_usable(outcome: Outcome, flow: str) -> None:
    """Refuse an outcome from which nothing can be learnt."""
    if not len(outcome):
        raise InputError(f"No patient is left ({flow}). Check the options that exclude them.")
    if outcome.time is not None:
        if not (outcome.status == EVENT).any():
            raise InputError(
                f"There are no events among the {len(outcome)} patients left ({flow}). "
                "Check --event and --event-value, and the unit of any --censor-at."
            )
    elif outcome.poor.all() or not outcome.poor.any():
        raise InputError(
            f"There is only one class: all {len(outcome)} patients left are "
            f"{'poor' if outcome.poor[0] else 'good'} ({flow}). "
            "Check the outcome options, and that cut-offs are in the time column's unit."
        )
