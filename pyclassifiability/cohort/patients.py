"""One row for each patient: finding the columns of ids, and dealing with repeats."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Ints
from pyclassifiability.cohort.cells import as_text, is_missing, is_number, name_key
from pyclassifiability.cohort.encoding import as_factor
from pyclassifiability.cohort.ids import (
    INDEX,
    NOT_TUMOUR,
    Barcode,
    as_ids,
    ids_at,
    indexed,
    is_row_counter,
    repeats,
    tcga_patient,
)
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted, listed, name_words
from pyclassifiability.errors import InputError

_SAMPLE_NAMES = ("sampleid", "sample", "geoaccession", "samplename", "sourcename", "id")
_PATIENT_NAMES = (
    *("patientid", "patient", "subjectid", "subject", "individual"),
    *("caseid", "participantid", "donorid", "bcrpatientbarcode"),
)
_ID_WORDS = "(id|identifier|barcode|no|nr|num|number|code)"
_ID_COLUMN = re.compile(rf".*id|(.* )?({_ID_WORDS}|name)")
_PATIENT_COLUMN = re.compile(
    r"(.* )?(patient|pat|pt|subject|u?subj|participant|donor|individual|person|case)s?"
    rf" ?(submitter |uu)?{_ID_WORDS}"
    r"|(characteristics )?(patient|subject|individual|participant|donor|submitter id|mrn)"
)
_FEW_VALUES = 10


def id_candidates(table: Table, options: CohortOptions) -> list[int]:
    """The places that may hold the sample ids, likeliest first."""
    if options.id_column is not None:
        is_index = table.frame.index.name == options.id_column and table.rows is None
        return [INDEX if is_index else table.position(options.id_column)]
    keys = [name_key(name) for name in table.frame.columns]
    named = [keys.index(name) for name in (*_SAMPLE_NAMES, *_PATIENT_NAMES) if name in keys]
    index = [INDEX] if table.rows is None else []
    used = set(map(name_key, options.columns()))
    # Ages and the like could equal numeric ids by chance, so further on only text counts.
    unused = [
        j
        for j, key in enumerate(keys)
        if key not in used and (j == 0 or key.endswith("id") or _holds_text(table, j))
    ]
    places = list(dict.fromkeys([*index, *named, *unused]))
    return sorted(places, key=lambda place: is_row_counter(table, place))


def _holds_text(table: Table, position: int) -> bool:
    return any(not (is_number(text) or is_missing(text)) for text in set(ids_at(table, position)))


def own_id_column(table: Table, options: CohortOptions) -> int | None:
    """Where a clinical table's sample ids are, when there is no other table to match it with."""
    for place in id_candidates(table, options):
        if options.id_column or place == INDEX or _names_rows(table, place):
            return place
    return None


def _names_rows(table: Table, position: int) -> bool:
    if name_key(table.frame.columns[position]) in (*_SAMPLE_NAMES, *_PATIENT_NAMES):
        return True
    ids = ids_at(table, position)
    if _is_named_for_patients(table, position) and not any(map(is_missing, ids)):
        return True
    measured = any(is_number(sample) and not sample.isdigit() for sample in ids[:1])
    first_named = position <= 1 or is_row_counter(table, position)
    return first_named and not measured and len(set(ids)) > 0.9 * len(ids)


def _is_named_for_patients(table: Table, position: int) -> bool:
    named = _PATIENT_COLUMN.fullmatch(name_words(table.frame.columns[position]))
    # A 'case code' or a 'pt code' with a few values is a class or a stage.
    few = min(_FEW_VALUES, max(2, len(table) // 6))
    return bool(named) and table.frame.iloc[:, position].nunique() > few


def numbered(table: Table) -> Table:
    """A table that has no ids, indexed by its rows' numbers."""
    numbers = pd.Index(as_ids(range(1, len(table) + 1)), name="sample")
    table = replace(table, frame=table.frame.set_axis(numbers))
    return table.noting(f"{table.source} has no id column, so its rows are numbered from 1.")


def one_row_per_sample(table: Table, place: int, wanted: Bools, options: CohortOptions) -> Table:
    """Index a table by the ids in one place, with one row for each.

    Among an id's rows only the ``wanted`` ones count, and they must agree on every column used.
    """
    ids = ids_at(table, place)
    if "" in ids or not (repeated := repeats(ids)):
        return indexed(table, place)
    column = "index" if place == INDEX else str(table.frame.columns[place])
    used, first = _used_columns(table, options), _first_rows(ids, wanted)
    differs = (used.to_numpy() != used.to_numpy()[first]) & wanted[:, None]
    if differs.any():
        row, j = np.argwhere(differs)[0]
        name, culprits = used.columns[j], np.array(ids)[differs.any(axis=1)]
        values = as_ids(table.column(name).iloc[[first[row], row]].tolist())
        raise InputError(
            f"{table.place(row, column)}: sample ids are repeated: "
            f"{listed(dict.fromkeys(culprits))}. The rows of {ids[row]!r} differ in {name!r} "
            f"({listed(values)}). Keep one row for each, for instance with --where; if the ids "
            "are in another column, give --id-column."
        )
    kept = np.unique(first)
    return indexed(table.take(kept), place).noting(
        f"The {len(table):,} rows of {table.source} were merged into {len(kept):,}, one for each "
        f"{column!r}, as the rows{' that meet --where' if options.where else ''} agree on every "
        f"column used. Repeated: {listed(repeated)}."
    )


def _used_columns(table: Table, options: CohortOptions) -> pd.DataFrame:
    """The columns that the options use, as whole numbers that are equal where the cells agree."""
    names = [name for name in (*options.columns(), options.risk_groups) if name]
    codes = {name: as_factor(table.column(name)).cat.codes for name in names if table.matches(name)}
    return pd.DataFrame({name: x.to_numpy() for name, x in codes.items()}, range(len(table)))


def _first_rows(ids: Sequence[str], wanted: Bools) -> Ints:
    """For each row, the first wanted row with its id or, failing that, the first of all."""
    first: dict[str, int] = {}
    for row in np.argsort(~wanted, kind="stable").tolist():
        first.setdefault(ids[row], row)
    return np.array([first[text] for text in ids], dtype=np.int64)


def patient_ids(table: Table, options: CohortOptions) -> dict[str, list[str]]:
    """Whose sample each row is, by each column that says so, the surest first.

    Where none does, or its cell is missing, a sample stands for its own patient.
    """
    samples = ids_at(table, INDEX)
    if options.patient_column is not None:
        places = [table.position(options.patient_column)]
    else:
        places = list(dict.fromkeys(_patient_places(table, options)))
    found = {}
    for place in places:
        texts = ids_at(table, place)
        if options.patient_column is None:
            texts = [tcga_patient(text) or text for text in texts]
        name = "barcode" if place == INDEX else str(table.frame.columns[place])
        found[name] = [x if is_missing(y) else y for x, y in zip(samples, texts, strict=True)]
    return found or {"sample": samples}


def _patient_places(table: Table, options: CohortOptions) -> Iterator[int]:
    firsts = [as_text(table.frame.index[0]), *as_ids(table.frame.iloc[0].tolist())]
    for place, text in enumerate(firsts, start=INDEX):
        # Barcodes settle the matter. Beside them a 'patient_id' is only unique within a site.
        if tcga_patient(text) and all(map(tcga_patient, ids_at(table, place))):
            yield place
            return
    yield from (j for name in _PATIENT_NAMES for j in table.matches(name))
    if any(map(tcga_patient, ids_at(table, INDEX))):
        yield INDEX
    taken = {j for name in options.columns() for j in table.matches(name)}
    for j, name in enumerate(table.frame.columns):
        like_id = _ID_COLUMN.fullmatch(name_words(name)) or (j == 0 and firsts[1][:1].isalpha())
        if j not in taken and (
            _is_named_for_patients(table, j) or (like_id and _marks_copies(table, j, options))
        ):
            yield j


def _marks_copies(table: Table, position: int, options: CohortOptions) -> bool:
    """Whether most rows that repeat an id are copies, where rows are otherwise seldom alike."""
    if table.frame.iloc[:, position].is_unique:
        return False
    table = table.take(np.array([not is_missing(text) for text in ids_at(table, position)]))
    ids = ids_at(table, position)
    distinct = len(set(ids))
    if not _FEW_VALUES < distinct < len(ids):
        return False
    used = _used_columns(table, options)
    varied = 2 * len(used.drop_duplicates()) > distinct
    return varied and bool(2 * _copies(ids, used).sum() > len(ids) - distinct)


def _copies(ids: list[str], used: pd.DataFrame) -> Bools:
    """The rows that equal an earlier row with their id."""
    return used.set_axis(ids).reset_index(allow_duplicates=True).duplicated().to_numpy()


def spare_samples(
    table: Table,
    patients: dict[str, list[str]],
    chosen: Bools,
    options: CohortOptions,
    *,
    assayed: bool,
) -> dict[str, Bools]:
    """The chosen rows that add no patient, by the reason.

    Two ``assayed`` samples are never copies, since their expression differs.
    """
    barcodes = [Barcode.of(sample) for sample in ids_at(table, INDEX)]
    normal = np.array([b is not None and b.tissue == NOT_TUMOUR for b in barcodes]) & chosen
    if np.array_equal(normal, chosen):  # Normal tissue alone is a deliberate choice.
        normal[:] = False
    left, second = chosen & ~normal, np.zeros(len(table), dtype=bool)
    best: dict[str, Barcode] = {}
    for rank, row in sorted((b.rank, i) for i, b in enumerate(barcodes) if b and left[i]):
        barcode = barcodes[row]
        assert barcode is not None
        first = best.setdefault(barcode.patient, barcode)
        second[row] = first is not barcode and (assayed or rank[0] > first.tissue)
    left, copies = left & ~second, np.zeros(len(table), dtype=bool)
    for ids in () if assayed else filter(repeats, patients.values()):
        rows = left & ~copies
        copies[rows] = _copies(list(compress(ids, rows)), _used_columns(table.take(rows), options))
    return {
        "normal or control sample, by its barcode": normal,
        "further sample of a patient, whose primary tumour or first vial is used": second,
        "repeated patient, whose rows agree on every column used": copies,
    }


def refuse_repeated_patients(table: Table, patients: dict[str, list[str]]) -> None:
    """Refuse several samples of one patient, by any of the results of `patient_ids`."""
    for column, ids in patients.items():
        if repeated := repeats(ids):
            samples = table.frame.index[[patient == repeated[0] for patient in ids]]
            raise InputError(
                f"{table.source} has several samples of {counted(len(repeated), 'patient')}: "
                f"{repeated[0]!r} has {listed(samples)}, going by {column!r}. They would leak "
                "between training and test folds. Keep one each, for instance with --where. If "
                "these are different patients, give --patient-column."
            )
