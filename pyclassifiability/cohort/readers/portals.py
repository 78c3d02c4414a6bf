"""The clinical tables of public repositories: cBioPortal, Firehose and ArrayExpress."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from pyclassifiability.cohort.cells import as_text, is_missing, level_key, name_key, read_number
from pyclassifiability.cohort.ids import INDEX, as_ids, ids_at, indexed
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed, unused_name
from pyclassifiability.errors import InputError

_FIREHOSE_IDS = ("patient.bcr_patient_barcode", "bcr_patient_barcode", "Hybridization REF")
_WRAPPED = re.compile(r"(characteristics|factor ?value)\s*\[(.+)\]", re.IGNORECASE)
_UNIT = re.compile(r"unit\s*(\[.*\])?", re.IGNORECASE)
_BOOKKEEPING = ("protocolref", "termsourceref", "termaccessionnumber")
# Units that can be converted into each other, with their sizes.
_UNIT_SIZES: tuple[dict[str, float], ...] = (
    {"hour": 1 / 24, "day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25},
    {"mm": 1, "millimeter": 1, "millimetre": 1, "cm": 10, "centimeter": 10, "centimetre": 10},
)


def join_samples(
    patients: Table, samples: Table, patient_column: str | None, id_column: str | None
) -> Table:
    """One row per sample, with its patient's columns beside its own."""
    patient_column, id_column = patient_column or "PATIENT_ID", id_column or "SAMPLE_ID"
    if patients.matches(id_column) and not samples.matches(id_column):
        patients, samples = samples, patients
    patients = indexed(patients, patients.position(patient_column))
    samples = indexed(samples, samples.position(id_column))
    owners = pd.Index(ids_at(samples, samples.position(patient_column)))
    known = owners.isin(patients.frame.index)
    if not known.any():
        raise InputError(
            f"{patients.source} and {samples.source} share no {patient_column}. "
            "Give the two tables of one study."
        )
    notes = [*patients.notes, *samples.notes]
    if not known.all():
        orphans = listed(samples.frame.index[~known])
        notes.append(f"Left out, as {patients.source} lacks their patients: {orphans}.")
    if unsampled := [patient for patient in ids_at(patients, INDEX) if patient not in owners]:
        notes.append(f"Left out, as {samples.source} has no sample of them: {listed(unsampled)}.")
    left = samples.frame[known]
    right = patients.frame.loc[owners[known]].set_axis(left.index)
    right = right.drop(columns=right.columns[patients.position(patient_column)])
    renamed = {name: f"{name}_PATIENT" for name in left.columns}
    right = right.rename(columns=renamed)
    frame = pd.concat([left, right], axis="columns")
    decimal = patients.decimal if patients.decimal == samples.decimal else None
    labels = {renamed.get(name, name): each for name, each in patients.value_labels.items()}
    labels = {name: each for name, each in labels.items() if name in right} | {
        **samples.value_labels
    }
    source = f"{patients.source} + {samples.source}"
    return Table(frame, source, None, decimal, tuple(notes), value_labels=labels)


def with_samples_in_rows(table: Table, wanted: list[str]) -> Table:
    """Turn a clinical table round if it is Firehose's, or if the wanted columns are its rows."""
    if table.frame.empty or any(map(table.matches, wanted)):
        return table
    corner, *heading = as_ids(table.frame.columns)
    fields = ids_at(table, 0)
    id_field = next((name for name in _FIREHOSE_IDS if name in fields), None)
    is_firehose = id_field or corner == "Hybridization REF"
    if not is_firehose and set(map(name_key, fields)).isdisjoint(map(name_key, wanted)):
        return table
    frame = table.frame.iloc[:, 1:].set_axis(fields).T
    if id_field:
        # The first row is then a field like any other, unless R has numbered the columns in it.
        if corner not in ("", "V1", *fields):
            frame.insert(0, corner, heading)
        frame = frame.set_axis(as_ids(table.frame.iloc[fields.index(id_field), 1:]))
    turned = replace(table, frame=frame.rename_axis("sample"), rows=None, value_labels={})
    return turned.noting(f"{table.source} has its samples in columns, and was turned round.")


def is_sdrf(table: Table) -> bool:
    names = [str(name) for name in table.frame.columns]
    return "sourcename" in map(name_key, names) and any(map(_WRAPPED.fullmatch, names))


def tidy_sdrf(table: Table) -> Table:
    """'Characteristics [age]' as 'age', and one row for a source that is listed once per file."""
    headings = as_ids(table.frame.columns)
    columns: dict[str, pd.Series] = {}
    traits = []
    for j, heading in enumerate(headings):
        if name_key(heading) in _BOOKKEEPING:
            continue
        wrapped = _WRAPPED.fullmatch(heading)
        # A factor value that repeats a characteristic keeps its full heading.
        is_trait = wrapped and name_key(wrapped[2]) not in map(name_key, columns)
        name = wrapped[2].strip() if wrapped and is_trait else unused_name(heading, columns)
        found = {name: table.frame.iloc[:, j]}
        if wrapped and j + 1 < len(headings) and _UNIT.fullmatch(headings[j + 1]):
            found, notes = _in_one_unit(name, found[name], table.frame.iloc[:, j + 1], table)
            table = table.noting(*notes)
        columns |= found
        traits += list(found) if is_trait else []
    table = replace(table, frame=pd.DataFrame(columns))
    repeated = table.frame.iloc[:, list(map(table.position, ["Source Name", *traits]))].duplicated()
    if repeated.any():
        return table.take(~repeated.to_numpy()).noting(
            f"{table.source} lists some sources more than once, alike in every characteristic. "
            "The first row of each was kept."
        )
    return table


def _in_one_unit(
    name: str, values: pd.Series, units: pd.Series, table: Table
) -> tuple[dict[str, pd.Series], list[str]]:
    """A measurement in its commonest unit or, failing that, as one column per unit; and a note."""
    units = units.map(lambda unit: "" if is_missing(unit) else level_key(unit).removesuffix("s"))
    counts = Counter(units[~values.map(is_missing).astype(bool)])
    if len(counts.keys() - {""}) < 2:
        return {name: values}, []
    mixed = f"{table.source} gives {name!r} in several units ({listed(sorted(counts))})"
    sizes = next((sizes for sizes in _UNIT_SIZES if counts.keys() <= sizes.keys()), None)
    if sizes is None:
        parts = {
            f"{name} ({unit or 'no unit'})": values.where(units == unit, "") for unit in counts
        }
        return parts, [f"{mixed}, so each unit has a column of its own."]
    usual, mark = max(sorted(counts), key=counts.__getitem__), table.decimal or "."

    def converted(text: str, unit: str) -> str:
        if unit == usual or is_missing(text):
            return text
        if (number := read_number(text, mark)) is None:
            return f"{text} {unit}"
        return as_text(round(number * sizes[unit] / sizes[usual], 10)).replace(".", mark)

    column = pd.Series(list(map(converted, values, units)), values.index, dtype=object)
    return {name: column}, [f"{mixed}. All were converted to {usual!r}."]
