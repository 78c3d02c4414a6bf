"""Which patients and variables are analysed, with every exclusion counted."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools
from pyclassifiability.cohort.encoding import as_factor, typed_column
from pyclassifiability.cohort.follow_up import censored_at, check_usable, read_outcome
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.cohort.patients import patient_ids, refuse_repeated_patients, spare_samples
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.where import select
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError
from pyclassifiability.options import flag


@dataclass(frozen=True, eq=False)
class Selection:
    """The analysed patients.

    Attributes
    ----------
    table
        Their rows of the clinical table.
    patients
        Whose sample each row is.
    eligible
        All the named variables, typed, before anything was dropped for missing values.
    clinical
        The variables that were kept, typed, for the analysed patients.
    marker
        Their marker, typed in the same way.
    recorded
        Their outcome as the table has it, before ``censor_at``.
    """

    table: Table
    patients: tuple[str, ...]
    eligible: pd.DataFrame
    clinical: pd.DataFrame
    marker: pd.Series | None
    outcome: Outcome
    recorded: Outcome
    flow: pd.DataFrame
    notes: list[str]


class _Flow:
    """The patients who remain, and the steps that removed the others."""

    def __init__(self, table: Table) -> None:
        self.remaining = np.ones(len(table), dtype=bool)
        self.steps = [(f"in {table.source}", 0, len(table))]

    def exclude(self, reason: str, patients: Bools) -> None:
        if count := int((self.remaining & patients).sum()):
            self.remaining = self.remaining & ~patients
            self.steps.append((reason, count, int(self.remaining.sum())))

    def widen(self, some: Bools, among: Bools) -> Bools:
        """A mask over some of the patients as a mask over all."""
        everyone = np.zeros_like(self.remaining)
        everyone[among] = some
        return everyone

    def __str__(self) -> str:
        (start, _, count), *rest = self.steps
        return "; ".join([f"{count} {start}", *(f"{n} excluded: {why}" for why, n, _ in rest)])


def select_patients(
    table: Table, assayed: Collection[str] | None, options: CohortOptions, *, keep_variables: bool
) -> Selection:
    """Apply ``where``, the rules for repeats, the outcome and the rules for gaps, in that order."""
    typed = _typed_variables(table, options)
    flow = _Flow(table)
    if assayed is not None:
        flow.exclude("no expression", ~table.frame.index.isin(list(assayed)))
    if options.where is not None:
        flow.exclude(f"does not meet {options.where}", ~select(table, options.where))
    if not flow.remaining.any():
        raise InputError(f"No patient is left ({flow}). Check --where.")
    patients, notes = patient_ids(table, options), []
    spare = spare_samples(table, patients, flow.remaining, options, assayed=assayed is not None)
    for reason, rows in spare.items():
        flow.exclude(reason, rows)
        if rows.any():
            notes.append(f"Set aside as a {reason}: {listed(table.frame.index[rows])}.")
    chosen = flow.remaining
    stated = read_outcome(table.take(chosen), options)
    for reason, rows in stated.exclusions.items():
        flow.exclude(reason, flow.widen(rows, chosen))
    if options.marker is not None:
        flow.exclude(f"{options.marker} missing", typed[options.marker].isna().to_numpy())

    eligible = typed.loc[flow.remaining, list(options.variables or ())]
    notes += stated.notes
    if not keep_variables and options.marker is None and stated.outcome.time is None:
        allowed = max(5, len(eligible) // 10)
        for name, gaps in eligible.isna().sum().items():
            if gaps > allowed:
                typed = typed.drop(columns=[name])
                notes.append(
                    f"Dropped variable {name!r}: it is missing in {gaps} of {len(eligible)} "
                    f"patients, and at most {allowed} are allowed."
                )
    for name, column in typed.items():
        flow.exclude(f"{name} missing", column.isna().to_numpy())

    outcome = recorded = stated.outcome.take(flow.remaining[chosen])
    if outcome.time is not None:
        outcome = Outcome.over_time(outcome.time, outcome.status)
    if options.censor_at is not None:
        outcome, note = censored_at(outcome, options.censor_at)
        notes.append(note)
    check_usable(outcome, str(flow))
    clinical = typed[flow.remaining].copy()
    for name in clinical.select_dtypes("category"):
        clinical[name] = clinical[name].cat.remove_unused_categories()
        notes += _merged_spellings(table.column(str(name)))
    steps = pd.DataFrame(flow.steps, columns=["step", "excluded", "remaining"])
    marker = None if options.marker is None else clinical.pop(options.marker)
    analysed = table.take(flow.remaining)
    patients = {column: list(compress(ids, flow.remaining)) for column, ids in patients.items()}
    refuse_repeated_patients(analysed, patients)
    surest = tuple(next(iter(patients.values())))
    return Selection(analysed, surest, eligible, clinical, marker, outcome, recorded, steps, notes)


def _typed_variables(table: Table, options: CohortOptions) -> pd.DataFrame:
    """The variables and then the marker, each as numbers or as a factor."""
    names = list(options.variables or ())
    positions = [table.position(name) for name in names]
    taken: dict[int, str] = {}
    for option, name in options.outcome_columns().items():
        if other := taken.get(table.position(name)):
            raise InputError(f"{name!r} is the {other} column, so {flag(option)} needs another.")
        taken[table.position(name)] = option.replace("_", " ")
    if options.marker is not None:
        if role := taken.get(table.position(options.marker)):
            raise InputError(f"{options.marker!r} is the {role} column. Name another --marker.")
        taken[table.position(options.marker)] = "marker"
    for name, position in zip(names, positions, strict=True):
        if position in taken:
            raise InputError(
                f"{name!r} is the {taken[position]} column, so it cannot also be a clinical "
                "variable. Remove it from --variables."
            )
        if positions.count(position) > 1:
            raise InputError(f"{name!r} is named twice in --variables. Name it once.")
    if options.marker is not None:
        names.append(options.marker)
        positions.append(table.position(options.marker))
    factors = {table.position(name): name for name in options.factors}
    if idle := [name for position, name in factors.items() if position not in positions]:
        raise InputError(
            f"{idle[0]!r} is in --factors, but is neither a variable nor the marker. "
            "Add it to --variables, or take it out of --factors."
        )
    columns = {
        name: typed_column(table, name, position in factors)
        for name, position in zip(names, positions, strict=True)
    }
    return pd.DataFrame(columns, index=table.frame.index)


def _merged_spellings(column: pd.Series) -> list[str]:
    levels = as_factor(column)
    pairs = zip(column[levels.notna()].astype(str), levels.dropna(), strict=True)
    merged = sorted({(a, b) for a, b in pairs if a.strip() != b and a.strip().lower() == b.lower()})
    readings = ", ".join(f"{text!r} as {level!r}" for text, level in merged)
    return [f"Column {column.name!r} was read: {readings}."] if merged else []
