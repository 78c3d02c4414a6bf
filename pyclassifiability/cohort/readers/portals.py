"""The tables of public repositories: GEO, cBioPortal, Firehose and ArrayExpress."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pyclassifiability.cohort.cells import (
    Mark,
    as_text,
    decimal_mark,
    is_missing,
    level_key,
    name_key,
    read_number,
)
from pyclassifiability.cohort.ids import as_ids, repeats
from pyclassifiability.cohort.readers.layout import GEO_TABLE_ENDS
from pyclassifiability.cohort.readers.matrix import read_matrix
from pyclassifiability.cohort.readers.sheets import Dialect, open_text, read_rows
from pyclassifiability.cohort.readers.source import Source
from pyclassifiability.cohort.table import HEADER, Table
from pyclassifiability.cohort.variables import TIME_UNITS
from pyclassifiability.cohort.wording import listed, unused_name
from pyclassifiability.errors import InputError

_TABLE_BEGINS = "!series_matrix_table_begin"
_ROW_COUNT = "!Sample_data_row_count"
_READ_FIELDS = re.compile(
    r'"?!Sample_(geo_accession|characteristics\w*|title|source_name_ch\d|description|platform_id)\b'
)
_PAIR = re.compile(r"\s*((?>\([^()]*\)|.)+?)\s*(?::\s|:(?!.*:\s)|=(?!.*:))\s*(.*)", re.DOTALL)
_FIREHOSE_IDS = ("patient.bcr_patient_barcode", "bcr_patient_barcode", "Hybridization REF")
_WRAPPED = re.compile(r"(characteristics|factor ?value)\s*\[(.+)\]", re.IGNORECASE)
_UNIT = re.compile(r"unit\s*(\[.*\])?", re.IGNORECASE)
_BOOKKEEPING = ("protocolref", "termsourceref", "termaccessionnumber")
# Units that can be converted into each other, with their sizes.
_UNIT_SIZES: tuple[dict[str, float], ...] = (
    {"hour": 1 / 24, **{unit.removesuffix("s"): days for unit, days in TIME_UNITS.items()}},
    {"mm": 1, "millimeter": 1, "millimetre": 1, "cm": 10, "centimeter": 10, "centimetre": 10},
)


def read_series_values(source: Source, lines: Iterator[str], decimal: Mark | None) -> Table:
    """A GEO series matrix's expression. One that is cut short, anywhere, is refused."""
    preamble = _preamble(lines)
    try:
        sheet = open_text(lines, source.name, len(preamble))
        table = read_matrix(source, sheet, decimal)
    except InputError:
        if _is_whole(source, preamble):
            raise
        raise _cut_short(source.name) from None
    if not (sheet.is_closed or _is_whole(source, preamble, len(table))):
        raise _cut_short(source.name)
    if not len(table):
        raise InputError(
            f"{source.name} has no expression values, as is usual for sequencing. Use it as "
            "the clinical file, and the series' supplementary file for expression."
        )
    return table


def _preamble(lines: Iterator[str]) -> list[str]:
    """The lines up to the expression table's header."""
    preamble = []
    for line in lines:
        preamble.append(line)
        if line.lstrip('"').startswith(_TABLE_BEGINS):
            break
    return preamble


def _cut_short(source: str) -> InputError:
    return InputError(
        f"{source} is cut short: its last line should be {GEO_TABLE_ENDS}. Download it again."
    )


def _is_whole(source: Source, preamble: list[str], genes: int | None = None) -> bool:
    """Whether the table's last line is there or, if not, all the genes that are declared."""
    last = deque(filter(str.strip, source.lines()), 1)[0]
    counts = next((line for line in preamble if _ROW_COUNT in line), "")
    declared = max(map(int, re.findall(r"\d+", counts)), default=-1)
    return GEO_TABLE_ENDS in last or (genes == declared and last.endswith(("\n", "\r")))


def read_characteristics(lines: Iterator[str], source: str) -> Table:
    """A GEO series' samples, with a column per key of 'key: value', on whichever line it stands."""
    preamble = _preamble(lines)
    if "!Series_" in preamble[0] and _TABLE_BEGINS not in preamble[-1]:
        raise _cut_short(source)
    # A line break within a cell becomes a space.
    starts = [i for i, line in enumerate(preamble) if line.lstrip('"').startswith("!")]
    fields = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        if _READ_FIELDS.match(preamble[start]):
            line = " ".join(part.rstrip("\r\n") for part in preamble[start:end] if part.strip())
            label, *cells = next(read_rows([line], Dialect("\t"), source, start)).cells
            fields.append((start + 1, label.removeprefix("!Sample_"), as_ids(cells)))
    samples = next((cells for _, label, cells in fields if label == "geo_accession"), [])
    if not samples or repeats(samples):
        raise InputError(
            f"{source} lacks a !Sample_geo_accession line of distinct ids. Download it again."
        )
    records: list[dict[str, str]] = [{} for _ in samples]
    spellings: dict[str, str] = {}
    for number, label, cells in fields:
        if label == "geo_accession":
            continue
        if len(cells) != len(samples):
            raise InputError(
                f"{source}, row {number}: there are {len(cells)} cells for {len(samples)} "
                "samples. Download the file again."
            )
        for record, cell in zip(records, cells, strict=True):
            for key, value in _pairs(label, cell):
                name = spellings.setdefault(name_key(key), key)
                record[unused_name(name, record)] = value
    frame = pd.DataFrame(records, pd.Index(samples, name="geo_accession"), dtype=object).fillna("")
    return Table(frame, source, decimal=decimal_mark(frame.to_numpy().ravel().tolist(), "."))


def _pairs(label: str, cell: str) -> list[tuple[str, str]]:
    if not cell.strip():
        return []
    if not label.startswith("characteristics"):
        return [(label, cell)]
    # Older series put several pairs in one cell. Brackets may explain codes: '(1=dead; 0=alive)'.
    parts = [part for part in re.split(r";(?![^(]*\))", cell) if part.strip()]
    found = [_PAIR.fullmatch(part) for part in parts]
    if not all(found):
        found = [_PAIR.fullmatch(cell)]
    channel = "_ch2" if label.endswith("ch2") else ""
    return [(pair[1] + channel, pair[2]) if pair else (label, cell) for pair in found]


def join_samples(
    patients: Table, samples: Table, patient_column: str | None, id_column: str | None
) -> Table:
    """One row per sample, with its patient's columns beside its own."""
    patient_column, id_column = patient_column or "PATIENT_ID", id_column or "SAMPLE_ID"
    if patients.matches(id_column) and not samples.matches(id_column):
        patients, samples = samples, patients
    patients = patients.indexed(patients.position(patient_column))
    samples = samples.indexed(samples.position(id_column))
    owners = pd.Index(samples.ids(samples.position(patient_column)))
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
    if unsampled := [patient for patient in patients.ids() if patient not in owners]:
        notes.append(f"Left out, as {samples.source} has no sample of them: {listed(unsampled)}.")
    left = samples.frame[known]
    right = patients.frame.loc[owners[known]].set_axis(left.index)
    right = right.drop(columns=right.columns[patients.position(patient_column)])
    renamed = {name: f"{name}_PATIENT" for name in left.columns}
    right = right.rename(columns=renamed)
    frame = pd.concat([left, right], axis="columns")
    decimal = patients.decimal if patients.decimal == samples.decimal else None
    labels = {renamed.get(name, name): each for name, each in patients.value_labels.items()}
    labels = {name: each for name, each in labels.items() if name in right}
    labels.update(samples.value_labels)
    source = f"{patients.source} + {samples.source}"
    return Table(frame, source, None, decimal, tuple(notes), value_labels=labels)


def with_samples_in_rows(table: Table, wanted: list[str]) -> Table:
    """Turn a clinical table round if it is Firehose's, or if the wanted columns are its rows."""
    if table.frame.empty or any(map(table.matches, wanted)):
        return table
    corner, *heading = table.ids(HEADER)
    fields = table.ids(0)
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


def tidy_sdrf(table: Table) -> Table:
    """If it is an SDRF: 'Characteristics [age]' as 'age', and one row for each source."""
    headings = table.ids(HEADER)
    if not (any(map(_WRAPPED.fullmatch, headings)) and table.matches("Source Name")):
        return table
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
