"""Lengths of follow-up as they are recorded: in one column or two, as durations or as dates."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.cohort.cells import is_missing
from pyclassifiability.cohort.leaks import missing_code_warnings
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.outcomes import CENSORED, COMPETING, EVENT
from pyclassifiability.cohort.table import Table, distinct_texts
from pyclassifiability.cohort.wording import WARNING, counted, listed
from pyclassifiability.errors import InputError

_TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d.*")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0+)?")
_DAY_NUMBER = re.compile(r"\d{5}(\.\d+)?")
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_OPEN_FORMATS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_WHO = {EVENT: "with the event", COMPETING: "with a competing event", CENSORED: "who are censored"}
# A gap in the shares of missing times counts if it is both this wide and this unlikely by chance.
_WIDE_GAP, _CHANCE = 0.1, 0.001


@dataclass(frozen=True)
class Times:
    """Each row's time, NaN where it is missing, and how the times were read."""

    values: Floats
    notes: list[str]


def read_times(table: Table, status: Ints, options: CohortOptions) -> Times:
    """The time to the event, or else to the last follow-up. ``status`` is negative if missing."""
    names = [name for name in (options.time, options.last_follow_up) if name is not None]
    if options.start_date is None:
        columns = [_durations(table, name) for name in names]
        pairs = zip(names, columns, strict=True)
        notes = [note for name, values in pairs for note in missing_code_warnings(name, values)]
    else:
        start, *ends = _dates(table, [options.start_date, *names], options.date_order)
        columns = [end - start for end in ends]
        notes = [f"Times are in days from {options.start_date!r}."]
    time, last = columns[0], columns[-1]
    from_last = np.isnan(time) & ~np.isnan(last) | (status == CENSORED) & (last > time)
    if options.last_follow_up is not None:
        notes += _two_column_notes(table, from_last, status, options)
    time = np.where(from_last, last, time)
    _refuse_selective_gaps(table, np.isnan(time), status, options)
    if (time < 0).any() and not options.skip_negative_times:
        row = int((time < 0).argmax())
        raise InputError(
            f"{table.place(row, names[-1] if from_last[row] else names[0])}: the time "
            f"{time[row]:g} is negative. Correct it, or give --skip-negative-times to leave out "
            f"{counted(int((time < 0).sum()), 'such patient')}."
        )
    return Times(time, notes)


def _two_column_notes(
    table: Table, from_last: Bools, status: Ints, options: CohortOptions
) -> list[str]:
    notes = [
        f"The time is {options.last_follow_up!r} for {counted(int(from_last.sum()), 'patient')}, "
        f"and {options.time!r} for the others."
    ]
    undated = from_last & (status == EVENT)
    if undated.any() and not from_last[status == CENSORED].any() and (status == CENSORED).any():
        raise InputError(
            f"Only patients with an event need {options.last_follow_up!r}, so the columns look "
            "swapped. Give the time of the event in --time, and the other in --last-follow-up."
        )
    if undated.any():
        notes.append(
            f"{WARNING}The last follow-up stands in for {options.time!r}, which is missing, in "
            f"{counted(int(undated.sum()), 'patient')} with the event: "
            f"{listed(table.frame.index[undated])}."
        )
    return notes


def _refuse_selective_gaps(table: Table, gaps: Bools, status: Ints, options: CohortOptions) -> None:
    """Leaving out patients because of how their follow-up ended would bias every risk."""
    for code, who in _WHO.items():
        these, others = gaps[status == code], gaps[(status != code) & (status >= 0)]
        if not (these.any() and len(others)) or these.mean() - others.mean() < _WIDE_GAP:
            continue
        from scipy.stats import fisher_exact

        counts = [np.bincount(group, minlength=2) for group in (these, others)]
        if (these.all() and not others.any()) or fisher_exact(counts).pvalue < _CHANCE:
            raise InputError(
                f"In {table.source}, {options.time!r} is missing for {these.sum()} of the "
                f"{len(these)} patients {who}, and for {others.sum()} of the {len(others)} others. "
                "Leaving them out would bias the results. If the time is in two columns, give "
                "the event's in --time and the other in --last-follow-up. To leave them out all "
                f"the same, give --where '!is.na(`{options.time}`)'."
            )


def _durations(table: Table, name: str) -> Floats:
    texts = [text for text in distinct_texts(table.column(name))[1] if not is_missing(text)]
    some = [fields for fields in map(_date_fields, texts[:20]) if fields.count(" ") == 2]
    if some and any(
        2 * np.isfinite(_days(some, order)).sum() > len(texts[:20]) for order in _OPEN_FORMATS
    ):
        raise InputError(
            f"Column {name!r} of {table.source} holds dates, such as {texts[0]!r}, where a "
            "duration is needed. Give --start-date the column of dates when follow-up began, "
            "and the times will be the days between."
        )
    return table.numbers(table.column(name))


def _dates(table: Table, names: list[str], stated: str | None) -> list[Floats]:
    """Columns of dates as day numbers, in the one order of day, month and year that fits all."""
    cells = pd.concat([table.column(name).astype(object) for name in names])
    codes, texts = distinct_texts(cells)
    fields, present = list(map(_date_fields, texts)), [not is_missing(text) for text in texts]
    # Excel, R and Stata count days from different starts, which cancel if every date is a count.
    if all(_DAY_NUMBER.fullmatch(text.strip()) for text in compress(texts, present)):
        return [table.numbers(table.column(name)) for name in names]

    def error(faulty: Bools, problem: str) -> InputError:
        cell = int(faulty[codes].argmax())
        place = table.place(cell % len(table), names[cell // len(table)])
        return InputError(f"{place}: {texts[codes[cell]]!r} {problem}")

    readings = {order: _days(fields, order) for order in ([stated] if stated else _OPEN_FORMATS)}
    unread = {order: np.isnan(days) & present for order, days in readings.items()}
    fitting = [order for order in readings if not unread[order].any()]
    if not fitting:
        raise error(
            min(unread.values(), key=np.count_nonzero),
            "is not a date, or not in the order of the others. Write it like 2015-06-30. If the "
            "times are durations, leave out --start-date.",
        )
    days = readings[fitting[0]]
    for order in fitting[1:]:
        if (differs := (readings[order] != days) & present).any():
            choices = " or ".join(f"--date-order {order}" for order in fitting)
            raise error(differs, f"can be read in more than one way. Give {choices}.")
    return list(days[codes].reshape(len(names), -1))


def _date_fields(text: str) -> str:
    """A date's numbers and words, parted by spaces and without any time of day."""
    text = _TIME_OF_DAY.sub("", text.strip())
    compact = _COMPACT_DATE.fullmatch(text)
    return " ".join(compact.groups() if compact else re.findall(r"\d+|[^\W\d_]+", text))


def _days(fields: list[str], order: str) -> Floats:
    """Days since 1970, or NaN for what is no date in this order."""
    days = np.full(len(fields), np.nan)
    for layout in (*_PLAIN_FORMATS, *_OPEN_FORMATS[order]):
        dates = pd.to_datetime(pd.Index(fields), format=layout, errors="coerce")
        days = np.where(np.isnan(days), (dates - pd.Timestamp(0)).days, days)
    return days
