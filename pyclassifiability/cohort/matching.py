"""Joining an expression table to a clinical one by the sample ids that they share."""

from dataclasses import dataclass, replace

from pyclassifiability.cohort.assays import (
    Assays,
    read_assays,
    text_columns,
)
from pyclassifiability.cohort.ids import (
    INDEX,
    as_ids,
    id_candidates,
    ids_at,
    indexed,
    is_row_counter,
    match_ids,
    own_ids,
    repeats,
    without_totals,
)
from pyclassifiability.cohort.options import EXPRESSION_OPTIONS, CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError

_HEADER = -2  # Stands for the column names among the places where ids can be.


@dataclass(frozen=True)
class _Join:
    clinical_place: int
    expression_place: int
    pairs: dict[int, int]
    overlap: float  # Shared ids as a share of all the ids on either side.


def join(
    clinical: Table, expression: Table | None, options: CohortOptions
) -> tuple[Table, Assays | None]:
    """The clinical table indexed by sample, and the expression of its samples."""
    if clinical.frame.empty:
        raise InputError(f"{clinical.source} has no patients. It needs a header and a row each.")
    clinical = without_totals(clinical, ids_at(clinical, 0))
    if expression is None:
        options.refuse(EXPRESSION_OPTIONS, "without expression. Give --expression, or leave it out")
        return own_ids(clinical, options), None
    if expression.frame.empty:
        raise InputError(f"{expression.source} has no values. It needs a header and rows of data.")
    best = _best_join(clinical, expression, options)
    if best.expression_place != _HEADER:
        options.refuse(["gene_column"], f"on {expression.source}, whose header names the genes")
    clinical = indexed(clinical, best.clinical_place)
    samples, theirs = ids_at(clinical, INDEX), _ids(expression, best.expression_place)
    matched = {theirs[j] for j in best.pairs.values()}
    if repeated := [sample for sample in repeats(theirs) if sample in matched]:
        raise InputError(
            f"{expression.source} has more than one sample named {listed(repeated)}. Keep one each."
        )
    id_place = None if best.expression_place == _HEADER else best.expression_place
    spellings = {samples[i]: theirs[j] for i, j in best.pairs.items()}
    assays = read_assays(expression, id_place, spellings, clinical, options)
    table, positions = assays.table, assays.positions
    sample_axis = table.frame.axes[assays.by_column]
    notes = []
    if respelt := [
        (samples[i], theirs[j]) for i, j in best.pairs.items() if samples[i] != theirs[j]
    ]:
        notes.append(
            f"{counted(len(respelt), 'id')} matched one-to-one but for case or punctuation, "
            f"such as {respelt[0][0]!r} with {respelt[0][1]!r}."
        )
    if extra := [sample for sample in sample_axis if sample not in matched]:
        notes.append(f"In {table.source} but not in {clinical.source}: {listed(extra)}.")
    if lacking := [sample for sample in samples if sample not in positions]:
        notes.append(f"In {clinical.source} but not in {table.source}: {listed(lacking)}.")
    return clinical, replace(assays, table=table.noting(*notes))


def _ids(expression: Table, place: int) -> list[str]:
    return as_ids(expression.frame.columns) if place == _HEADER else ids_at(expression, place)


def _best_join(clinical: Table, expression: Table, options: CohortOptions) -> _Join:
    ours = {place: ids_at(clinical, place) for place in id_candidates(clinical, options)}
    places = [] if options.samples_in == "rows" else [_HEADER]
    if options.samples_in != "columns":
        places += [INDEX] if expression.rows is None else []
        places += sorted({0, *text_columns(expression)[:3]})
    theirs = {place: _ids(expression, place) for place in places}
    joins: list[_Join] = []
    for there, others in theirs.items():
        known = set(others)
        for here, ids in ours.items():
            # Matching loosely is slow on a long list of genes, and needless once samples match.
            if any(found.overlap > 0.5 for found in joins) and known.isdisjoint(ids):
                continue
            pairs = match_ids(ids, others)
            shared = len(set(pairs.values()))
            numbers = all(ids[i].isdigit() for i in pairs)
            # A few of many numbered rows are numbered genes rather than samples.
            if numbers and there != _HEADER and not options.samples_in and 2 * shared < len(others):
                continue
            # Rows counted from 0 against ids from 1 would match all but one, and all wrongly.
            if is_row_counter(clinical, here) and shared < min(len(ids), len(others)):
                continue
            if shared:
                joins.append(_Join(here, there, pairs, shared / (len(ids) + len(others) - shared)))
    if not joins:
        likeliest = next(iter(ours.values()), ids_at(clinical, 0))
        raise InputError(
            f"{clinical.source} and {expression.source} have no shared sample ids. The first has "
            f"{listed(likeliest, 3)}; the second has columns {listed(_ids(expression, _HEADER), 4)}"
            ". Make the ids agree, or give --id-column and --samples-in; to join cBioPortal's "
            "patients to their samples, give --sample-table."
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
