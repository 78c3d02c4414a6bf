"""Sample ids: finding them, matching them between tables, and one sample per patient."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pyclassifiability.cohort.cells import as_text, is_missing, is_number, name_key
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError

INDEX = -1  # Stands for the frame's index among column positions.
_SAMPLE_NAMES = ("sampleid", "sample", "geoaccession", "samplename", "sourcename", "id")
_PATIENT_NAMES = (
    *("patientid", "patient", "subjectid", "subject", "individual"),
    *("caseid", "participantid", "donorid", "bcrpatientbarcode"),
)
# A spreadsheet's, HTSeq's and STAR's.
TOTALS = frozenset(
    {
        *("total", "totals", "grand total", "sum", "mean", "average", "median"),
        *("__no_feature", "__ambiguous", "__too_low_aqual", "__not_aligned"),
        *("__alignment_not_unique", "n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"),
    }
)
_TCGA_PATIENT = re.compile(r"TCGA[-._]\w\w[-._]\w{4}", re.IGNORECASE)


def as_ids(values: Iterable[object]) -> list[str]:
    """Ids are text, and never missing: 'NA' and '007' stay as they are."""
    return [as_text(value).strip() for value in values]


def ids_at(table: Table, position: int) -> list[str]:
    values = table.frame.index if position == INDEX else table.frame.iloc[:, position]
    return as_ids(values.tolist())


def id_key(sample: str) -> str:
    """What an id shares with the form that R's ``make.names`` gives it, in any letter case."""
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", sample.casefold()))


def match_ids(ids: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """Positions in ``ids`` to positions in ``others``: equal, or else alike and one-to-one."""
    exact = {sample: j for j, sample in enumerate(others) if sample}
    pairs = {i: exact[sample] for i, sample in enumerate(ids) if sample in exact}
    if len(pairs) == len(ids):
        return pairs
    ours, theirs = _by_key(set(ids) - exact.keys()), _by_key(exact.keys() - set(ids))
    alike = {ours[key]: exact[theirs[key]] for key in ours.keys() & theirs.keys()}
    return pairs | {i: alike[sample] for i, sample in enumerate(ids) if sample in alike}


def _by_key(ids: set[str]) -> dict[str, str]:
    keys = {sample: id_key(sample) for sample in ids if sample}
    counts = Counter(keys.values())
    return {key: sample for sample, key in keys.items() if counts[key] == 1}


def is_row_counter(table: Table, position: int) -> bool:
    """Whether this is the nameless 0, 1, 2 of pandas or the 1, 2, 3 of ``write.csv``."""
    if position == INDEX:
        index = table.frame.index
        return index.name is None and pd.api.types.is_integer_dtype(index)
    nameless = name_key(table.frame.columns[position]) in ("", "x", "unnamed:0")
    return nameless and all(sample.isdigit() for sample in ids_at(table, position))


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
    return any(not (is_number(text) or is_missing(text)) for text in ids_at(table, position))


def own_ids(table: Table, options: CohortOptions) -> Table:
    """Index a clinical table by sample when there is no other table to match it with."""
    for place in id_candidates(table, options):
        ids = ids_at(table, place)
        if options.id_column or place == INDEX or _names_rows(table, place, ids):
            return indexed(table, place)
    numbers = pd.Index(as_ids(range(1, len(table) + 1)), name="sample")
    numbered = replace(table, frame=table.frame.set_axis(numbers))
    return numbered.noting(f"{table.source} has no id column, so its rows are numbered from 1.")


def _names_rows(table: Table, position: int, ids: list[str]) -> bool:
    if name_key(table.frame.columns[position]) in (*_SAMPLE_NAMES, *_PATIENT_NAMES):
        return True
    measured = any(is_number(sample) and not sample.isdigit() for sample in ids[:1])
    first_named = position <= 1 or is_row_counter(table, position)
    return first_named and not measured and len(set(ids)) > 0.9 * len(ids)


def without_totals(table: Table, labels: list[str]) -> Table:
    """The table without rows that sum up the others, as spreadsheets and read counters add."""
    kept = [i for i, label in enumerate(labels) if label.casefold() not in TOTALS]
    # Where such a word repeats, as 'total' does for a kind of surgery, it is a value.
    if len(kept) == len(labels) or TOTALS & set(repeats(map(str.casefold, labels))):
        return table
    totals = listed(label for label in labels if label.casefold() in TOTALS)
    return table.take(np.array(kept, np.int64)).noting(
        f"Summary rows of {table.source} skipped: {totals}."
    )


def indexed(table: Table, position: int) -> Table:
    """The table with these ids as its index. Empty and repeated ids are refused."""
    ids = ids_at(table, position)
    column = "index" if position == INDEX else table.frame.columns[position]
    if "" in ids:
        raise InputError(
            f"{table.place(ids.index(''), column)}: the sample id is empty. Fill it in or delete "
            "the row; if the ids are in another column, give --id-column."
        )
    if repeated := repeats(ids):
        second = ids.index(repeated[0], ids.index(repeated[0]) + 1)
        raise InputError(
            f"{table.place(second, column)}: sample ids are repeated: {listed(repeated)}. Keep "
            "one row for each; if the ids are in another column, give --id-column."
        )
    return replace(table, frame=table.frame.set_axis(pd.Index(ids, name="sample")))


def repeats(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]


def patient_ids(table: Table, patient_column: str | None) -> list[str]:
    """Whose sample each row is: by a patient column, by TCGA barcode, or else the sample's id."""
    samples = ids_at(table, INDEX)
    if patient_column is None:
        patient_column = next((name for name in _PATIENT_NAMES if table.matches(name)), None)
    if patient_column is None:
        barcodes = map(_TCGA_PATIENT.match, samples)
        return [m[0] if m else sample for m, sample in zip(barcodes, samples, strict=True)]
    patients = ids_at(table, table.position(patient_column))
    pairs = zip(patients, samples, strict=True)
    return [sample if is_missing(patient) else patient for patient, sample in pairs]


def refuse_repeated_patients(table: Table, patients: list[str]) -> None:
    if repeated := repeats(patients):
        samples = table.frame.index[[patient == repeated[0] for patient in patients]]
        raise InputError(
            f"{table.source} has several samples of {counted(len(repeated), 'patient')}: "
            f"{repeated[0]!r} has {listed(samples)}. They would leak between training and test "
            "folds. Keep one each, for instance with --where. If these are different patients, "
            "give --patient-column."
        )
