"""Joining an expression table to a clinical one by the sample ids that they share."""

from dataclasses import dataclass, replace

import numpy as np

from pyclassifiability.cohort.assays import (
    Assays,
    read_assays,
    text_columns,
)
from pyclassifiability.cohort.ids import (
    INDEX,
    NOT_TUMOUR,
    OTHER_TUMOUR,
    Barcode,
    Spellings,
    as_ids,
    ids_at,
    is_row_counter,
    repeats,
    tcga_patient,
    without_totals,
)
from pyclassifiability.cohort.options import EXPRESSION_OPTIONS, CohortOptions
from pyclassifiability.cohort.patients import (
    id_candidates,
    numbered,
    one_row_per_sample,
    own_id_column,
)
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.where import select
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError

_HEADER = -2  # Stands for the column names among the places where ids can be.


@dataclass(frozen=True)
class _Join:
    clinical_place: int
    expression_place: int
    pairs: dict[int, int]
    overlap: float  # Shared ids as a share of all the ids on either side.
    barcode_length: int  # Of the clinical ids if they are TCGA's, and otherwise 0.


def join(
    clinical: Table, expression: Table | None, options: CohortOptions
) -> tuple[Table, Assays | None]:
    """The clinical table indexed by sample, and the expression of its samples.

    A sample's repeated rows become one, which meets ``where`` if any of them does. Samples that do
    not meet it are still there.
    """
    if clinical.frame.empty:
        raise InputError(f"{clinical.source} has no patients. It needs a header and a row each.")
    clinical = without_totals(clinical, ids_at(clinical, 0))
    wanted = np.ones(len(clinical), dtype=bool)
    if options.where is not None:
        wanted = select(clinical, options.where, whole=True)
    if expression is None:
        options.refuse(EXPRESSION_OPTIONS, "without expression. Give --expression, or leave it out")
        place = own_id_column(clinical, options)
        if place is None:
            return numbered(clinical), None
        return one_row_per_sample(clinical, place, wanted, options), None
    if expression.frame.empty:
        raise InputError(f"{expression.source} has no values. It needs a header and rows of data.")
    best = _best_join(clinical, expression, options)
    if best.expression_place != _HEADER:
        options.refuse(["gene_column"], f"on {expression.source}, whose header names the genes")
    ours, theirs = ids_at(clinical, best.clinical_place), _ids(expression, best.expression_place)
    spellings = {ours[i]: theirs[j] for i, j in best.pairs.items()}
    clinical = one_row_per_sample(clinical, best.clinical_place, wanted, options)
    matched = set(spellings.values())
    if repeated := [sample for sample in repeats(theirs) if sample in matched]:
        raise InputError(
            f"{expression.source} has more than one sample named {listed(repeated)}. Keep one each."
        )
    id_place = None if best.expression_place == _HEADER else best.expression_place
    assays = read_assays(expression, id_place, spellings, clinical, options)
    notes = _notes(clinical, assays, spellings)
    return clinical, replace(assays, table=assays.table.noting(*notes))


def _notes(clinical: Table, assays: Assays, spellings: dict[str, str]) -> list[str]:
    """Say how the ids were matched, and which samples were not."""
    source, matched = assays.table.source, set(spellings.values())
    patients = set(map(tcga_patient, matched))
    normal, further, extra = list[str](), list[str](), list[str]()
    for sample in assays.table.frame.axes[assays.by_column]:
        if sample not in matched:
            barcode = Barcode.of(sample)
            if barcode is not None and barcode.tissue == NOT_TUMOUR:
                normal.append(sample)
            else:
                (further if barcode and barcode.patient in patients else extra).append(sample)
    respelt = {ours: theirs for ours, theirs in spellings.items() if ours != theirs}
    other_tumours = [
        x for x in respelt.values() if (b := Barcode.of(x)) and b.tissue == OTHER_TUMOUR
    ]
    lacking = [sample for sample in ids_at(clinical, INDEX) if sample not in assays.positions]
    lists = {
        f"{counted(len(respelt), 'id')} matched one-to-one in another spelling, such as": [
            *next(iter(respelt.items()), ())
        ],
        f"Set aside {counted(len(normal), 'normal or control sample')} of {source}": normal,
        "Set aside for the same patient's primary tumour or first vial": further,
        "Matched although not from a primary tumour": other_tumours,
        f"In {source} but not in {clinical.source}": extra,
        f"In {clinical.source} but not in {source}": lacking,
    }
    return [f"{title}: {listed(samples)}." for title, samples in lists.items() if samples]


def _ids(expression: Table, place: int) -> list[str]:
    return as_ids(expression.frame.columns) if place == _HEADER else ids_at(expression, place)


def _best_join(clinical: Table, expression: Table, options: CohortOptions) -> _Join:
    ours = {place: Spellings(ids_at(clinical, place)) for place in id_candidates(clinical, options)}
    places = [] if options.samples_in == "rows" else [_HEADER]
    if options.samples_in != "columns":
        places += [INDEX] if expression.rows is None else []
        places += sorted({0, *text_columns(expression)[:3]})
    theirs = {place: _ids(expression, place) for place in places}
    joins: list[_Join] = []
    settled: set[int] = set()  # Places where most of the samples that could match do.
    for there, others in theirs.items():
        known, spelt = set(others), Spellings(others)
        for here, candidate in ours.items():
            ids = candidate.ids
            # Matching loosely is slow on a long list of genes, and needless once samples match.
            if settled - {there} and known.isdisjoint(ids):
                continue
            pairs = candidate.match(spelt)
            shared = len(set(pairs.values()))
            numbers = all(ids[i].isdigit() for i in pairs)
            # A few of many numbered rows are numbered genes rather than samples.
            if numbers and there != _HEADER and not options.samples_in and 2 * shared < len(others):
                continue
            # Rows counted from 0 against ids from 1 would match all but one, and all wrongly.
            if is_row_counter(clinical, here) and shared < min(len(ids), len(others)):
                continue
            if shared:
                example, overlap = ids[min(pairs)], shared / (len(ids) + len(others) - shared)
                length = len(example) if tcga_patient(example) else 0
                joins.append(_Join(here, there, pairs, overlap, length))
            if 2 * shared > min(len(ids), len(others)):
                settled.add(there)
    if not joins:
        likeliest, header = ids_at(clinical, next(iter(ours), 0)), _ids(expression, _HEADER)
        raise InputError(
            f"{clinical.source} and {expression.source} have no shared sample ids. The first has "
            f"{listed(likeliest, 3)}; the second has columns {listed(header, 3)}, ending in "
            f"{header[-1]!r}. Make the ids agree, or give --id-column and --samples-in; to join "
            "cBioPortal's patients to their samples, give --sample-table."
        )
    return _choose(joins, clinical, expression)


def _choose(joins: list[_Join], clinical: Table, expression: Table) -> _Join:
    def by_counter(found: _Join) -> bool:
        there = found.expression_place
        counter = there != _HEADER and is_row_counter(expression, there)
        return counter or is_row_counter(clinical, found.clinical_place)

    floor = max(found.overlap for found in joins) / 3
    joins = [found for found in joins if found.overlap > floor]
    joins = [found for found in joins if not by_counter(found)] or joins
    # Barcodes of patients, samples and aliquots all match, and the longest say the most.
    longest = max(found.barcode_length for found in joins)
    joins = [found for found in joins if found.barcode_length in (0, longest)]
    best = max(joins, key=lambda found: found.overlap)
    for rival in joins:
        if (rival.expression_place == _HEADER) != (best.expression_place == _HEADER):
            raise InputError(
                f"Both the rows and the columns of {expression.source} match the sample ids. "
                "Give --samples-in columns or --samples-in rows."
            )
        if not rival.pairs.items() <= best.pairs.items():
            places = (best.clinical_place, rival.clinical_place)
            names = ["index" if j == INDEX else clinical.frame.columns[j] for j in places]
            raise InputError(
                f"Columns {listed(names)} of {clinical.source} both match the samples of "
                f"{expression.source}, in different ways. Choose one with --id-column."
            )
    return best
