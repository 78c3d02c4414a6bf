"""What stands among the genes and is not one: summaries, control probes and clinical data."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from pyclassifiability.cohort.cells import is_missing, is_number, name_key, read_number
from pyclassifiability.cohort.ids import TOTALS, as_ids, ids_at
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table

# Each pattern allows for R's make.names, which writes dots for punctuation and may add an X.
_SUMMARY = re.compile(
    r"(?=\D*+$)x?[\W_]*(n[\W_])?(no.?feature|ambiguous|too.low.aqual|not.aligned|alignment.not.unique"
    r"|unmapped|multimapping|assigned|unassigned([\W_].+)?)",
    re.IGNORECASE,
)
_CONTROL = re.compile(
    r"""x?affx[\W_].+                                                   # Affymetrix
    |ercc[\W_]?\d{5}(\W.*)?                                             # Spike-ins, but not ERCC1
    |(pos|neg)[\W_][a-h]([\W_].*)?|neg[\W_]?(prb|probe).*               # NanoString
    |(ge.)?(bright|dark)corner\d*|x?(\([+-]\)|\.{3})(e1a|3xslv1|eqc).*  # Agilent
    """,
    re.IGNORECASE | re.VERBOSE,
)
# NanoString's classes of probes that measure no gene. Its housekeeping genes are genes.
_CONTROL_CLASSES = ("positive", "negative", "spikein", "ligation", "binding", "purification")

_CLINICAL_WORDS = (
    "age|sex|gender|stage|grade|batch|time|years?|yrs|months?|weeks?|days?|follow(up)?|status|event"
    "|surv|survival|os|pfs|dfs|rfs|dss|efs(?=.)|dmfs|pfi|dfi|death|dead|died|alive|relapse|recurrence"
    "|progression|censor|censored|outcome|response"
)  # EFS on its own is a gene.
_LINKING_WORDS = "up|fu|to|at|in|of|last|overall|free|disease|vital|diagnosis|tumou?r"
_CLINICAL_NAME = re.compile(
    r"(?=\D*+$)"  # Most gene ids have a digit, which ends the search at once.
    rf"[\W_]*(({_LINKING_WORDS})[\W_]+)*({_CLINICAL_WORDS})"
    rf"([\W_]+({_CLINICAL_WORDS}|{_LINKING_WORDS}))*[\W_]*",
    re.IGNORECASE,
)
_CLINICAL_PART = re.compile(rf"(?<![a-z])({_CLINICAL_WORDS})(?![a-z\d])", re.IGNORECASE)
_COMPARED = 40  # Patients enough to tell what a column holds.
_GENE_RUN = 10  # This many gene-like columns in a row are where a wide table's genes begin.


def summaries(names: Sequence[str]) -> set[int]:
    """The positions of a spreadsheet's totals and of a read counter's tallies of other reads."""
    return {
        j for j, name in enumerate(names) if name.casefold() in TOTALS or _SUMMARY.fullmatch(name)
    }


def controls(names: Sequence[str], classes: Sequence[str]) -> set[int]:
    """The positions of control probes, by their names or by NanoString's CodeClass, if any."""
    named = {j for j, name in enumerate(names) if _CONTROL.fullmatch(name)}
    return named | {j for j, kind in enumerate(classes) if name_key(kind) in _CONTROL_CLASSES}


def holds_genes(clinical: Table, names: Sequence[str]) -> bool:
    """Whether the clinical table has most of these names too, as when one file is both tables."""
    return 2 * len(set(map(str, clinical.frame.columns)).intersection(names)) > len(names)


def clinical_data(
    names: Sequence[str],
    cells: Callable[[int, list[str]], list[object]],
    clinical: Table,
    samples: Collection[str],
    options: CohortOptions,
) -> set[int]:
    """The positions among ``names`` that hold clinical variables, follow-up or an outcome.

    ``cells`` gives what some of the ``samples`` have at one position.
    """
    shared = clinical.take(np.flatnonzero(clinical.frame.index.isin(list(samples)))[:_COMPARED])
    # Where every gene is a clinical column too, being one proves nothing.
    wide = holds_genes(clinical, names)
    suspects = _clinical_columns(shared, options) if wide else range(shared.frame.shape[1])
    columns = {_spelling(shared.frame.columns[k]): k for k in suspects}

    def is_copy(j: int) -> bool:
        """A gene may share its name with a column, as ESR1 may, so the values must agree too."""
        k = columns.get(_spelling(names[j]))
        if k is None:
            return False
        return all(map(_same, as_ids(cells(j, list(shared.frame.index))), ids_at(shared, k)))

    return {j for j, name in enumerate(names) if _CLINICAL_NAME.fullmatch(name) or is_copy(j)}


def _clinical_columns(wide: Table, options: CohortOptions) -> set[int]:
    """The columns of a table that holds genes too, told from those by name, place and precision."""

    def named(*names: str | None) -> set[int]:
        return {k for name in names if name for k in wide.matches(name)}

    order = range(wide.frame.shape[1])
    middle = order[len(order) // 4 : len(order) - len(order) // 4 : len(order) // 30 + 1]
    genes_are_fine = np.mean([_is_coarse(ids_at(wide, k)) for k in middle]) < 0.5
    # A variable or a marker may be one of the genes, so it does not show where they begin.
    outcomes = named(options.outcome, options.time, options.event)

    def is_clinical(k: int) -> bool:
        if k in outcomes or _CLINICAL_PART.search(str(wide.frame.columns[k])):
            return True
        texts = ids_at(wide, k)
        return _is_words(texts) or bool(genes_are_fine and _is_coarse(texts))

    stated = named(*options.columns(), options.risk_groups, options.patient_column)
    return stated | _margin(order, is_clinical) | _margin(order[::-1], is_clinical)


def _margin(order: range, is_clinical: Callable[[int], bool]) -> set[int]:
    """The columns from one edge of a wide table to the last clinical one before its genes."""
    run, width = min(_GENE_RUN, len(order) // 4 + 1), 0
    for passed, j in enumerate(order):
        if passed - width >= run:
            return set(order[:width])
        if is_clinical(j):
            width = passed + 1
    return set(filter(is_clinical, order))  # No run of genes shows where they begin.


def _spelling(name: object) -> str:
    """A cruder `name_key`, which is quick enough for every gene."""
    return str(name).casefold().replace(" ", "").replace(".", "").replace("_", "")


def _number(text: str) -> float | None:
    number = read_number(text, ".")
    return read_number(text, ",") if number is None else number


def _same(one: str, other: str) -> bool:
    if is_missing(one) or is_missing(other):
        return is_missing(one) and is_missing(other)
    first, second = _number(one), _number(other)
    if first is None or second is None:
        return one.casefold() == other.casefold()
    return bool(np.isclose(first, second))


def _is_words(texts: list[str]) -> bool:
    return not any(map(is_number, texts)) and not all(map(is_missing, texts))


def _is_coarse(texts: list[str]) -> bool:
    """Whether the values vary but have one decimal at most, as ages, sizes and codes do."""
    numbers = {number for text in texts if (number := _number(text)) is not None}
    return len(numbers) > 1 and all(number == round(number, 1) for number in numbers)
