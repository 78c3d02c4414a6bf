"""Published signatures: reading their genes and weights, and finding those genes in a cohort."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean
from typing import Any, Self

import numpy as np
import pandas as pd

from pyclassifiability.cohort.assays import TOTALS
from pyclassifiability.cohort.cells import is_missing, level_key, read_number
from pyclassifiability.cohort.gene_names import GeneIndex
from pyclassifiability.cohort.ids import as_ids
from pyclassifiability.cohort.read import read_table
from pyclassifiability.cohort.readers.sheets import is_bare_list, tabbed_rows
from pyclassifiability.cohort.readers.source import Source
from pyclassifiability.cohort.wording import listed, name_words
from pyclassifiability.errors import InputError

# Patterns that are sought among the words of a column's heading.
_GENES = r"genes?|symbols?|ids?|probes?|probesets?|entrez\w*|ensembl|features?|^x$|^v1$"
_WEIGHTS = r"weights?|coef|coeff|coefficients?|betas?|loadings?|log ?2? ?fc|log ?hr|^x$|^v2$"
_SIGNS = r"signs?|direction|regulation"
_SETS = r"^(signature|(gene ?)?set|gs|pathway|module|term)( name| id)?$"
_SIGN_WORDS = {"+": 1.0, "up": 1.0, "positive": 1.0, "-": -1.0, "down": -1.0, "negative": -1.0}


@dataclass(frozen=True)
class Signature:
    """Genes as their source names them, with weights. A positive weight stands for higher risk."""

    name: str
    weights: dict[str, float]

    @classmethod
    def of(cls, name: str, pairs: Iterable[tuple[str, float]]) -> Self:
        """A gene that is listed twice, as for two probes, counts once with its mean weight."""
        weights = defaultdict(list)
        for gene, weight in pairs:
            if gene and gene.casefold() not in TOTALS:
                weights[gene].append(weight)
        return cls(name, {gene: fmean(each) for gene, each in weights.items()})


def read_signatures(source: Source, index: GeneIndex) -> list[Signature]:
    """Read GMT, or a table of genes. ``index`` shows which cells are genes."""
    if source.kind == "text":
        source.count_lines()
        with closing(source.lines()) as lines:
            rows = list(tabbed_rows(lines))
        if _is_gmt(rows, source, index):
            return [_gene_set(row, index) for row in rows if any(row[2:])]
        if is_bare_list(source):
            return _from_columns([[row[0] for row in rows]], source.name, index)
    frame = read_table(source.path)
    if not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names="gene", allow_duplicates=True)
    columns = [as_ids([heading, *cells]) for heading, cells in frame.items()]
    return _from_columns(columns, source.name, index)


def given_signatures(given: Mapping[Any, Any]) -> list[Signature]:
    """Convert a mapping from each name to a list of genes, or to genes with their weights."""
    signatures = []
    for name, genes in given.items():
        if isinstance(genes, str) or not isinstance(genes, Iterable):
            raise InputError(
                f"The signature {name!r} must be a list of genes, or map genes to weights, as in "
                "{'mine': {'MKI67': 1, 'ESR1': -1}}."
            )
        weighted = isinstance(genes, Mapping) or (
            isinstance(genes, pd.Series) and pd.api.types.is_numeric_dtype(genes)
        )
        pairs = list(genes.items() if weighted else ((gene, 1) for gene in genes))  # type: ignore[attr-defined]
        ids, cells = (as_ids(pair[k] for pair in pairs) for k in (0, 1))
        weights = _weights(ids, cells, f"The signature {name!r}")
        signatures.append(Signature.of(str(name), zip(ids, weights, strict=True)))
    return signatures


def _is_gmt(rows: list[list[str]], source: Source, index: GeneIndex) -> bool:
    """Under any other name, GMT shows by rows that hold several genes after a name that is none."""
    if ".gmt" in source.name.lower():
        if not any(any(row[2:]) for row in rows):
            raise InputError(
                f"{source.name} has no gene set. Each line of GMT holds a name, a description and "
                "then the genes, with tabs between them."
            )
        return True
    several = any(len(index.find(row[2:])) > 1 for row in rows[:10])
    return several and not index.find(row[0] for row in rows)


def _gene_set(row: list[str], index: GeneIndex) -> Signature:
    genes = row[1:] if index.find(row[1:2]) and row[1] != row[0] else row[2:]
    return Signature.of(row[0] or "unnamed", ((gene, 1.0) for gene in genes))


def _from_columns(columns: list[list[str]], source: str, index: GeneIndex) -> list[Signature]:
    """Each column starts with its heading or, in a table that has none, with its first cell."""
    name = re.sub(r"(\.\w{2,7})?(\.gz|\.bz2|\.xz)?$", "", source) or source
    if all(len(column) == 1 for column in columns):
        columns = [[column[0] for column in columns]]
    elif len(columns) == 1 and all(len(cell.split()) == 2 for cell in columns[0]):
        columns = [list(cells) for cells in zip(*map(str.split, columns[0]), strict=True)]
    columns = [column for column in columns if not _counts_rows(column)] or columns
    genes = _gene_column(columns, source, index)
    others = [column for column in columns if column is not genes]
    if not others:
        return [Signature.of(name, ((gene, 1.0) for gene in _below_headings(genes, index)))]
    if index.find(genes[:1]) or any(_number(column[0]) is not None for column in others):
        genes, others = ["", *genes], [["", *column] for column in others]

    ids, weights = genes[1:], _weight_column(genes[1:], others, source)
    sets = next((c[1:] for c in others if _says(c[0], _SETS)), [name] * len(ids))
    members: dict[str, tuple[str, list[tuple[str, float]]]] = {}
    for label, gene, weight in zip(sets, ids, weights, strict=True):
        if gene and not label:
            raise InputError(f"{source} does not say which signature {gene!r} is in. Fill that in.")
        if gene:
            members.setdefault(level_key(label).rstrip("."), (label, []))[1].append((gene, weight))
    return [Signature.of(*each) for each in members.values()]


def _gene_column(columns: list[list[str]], source: str, index: GeneIndex) -> list[str]:
    """The one with most of the cohort's genes, so that a table may give several kinds of id."""
    columns = [c for c in columns if not _says(c[0], f"{_SETS}|{_SIGNS}")] or columns
    found = [set(index.find(column)) for column in columns]
    named = [j for j, column in enumerate(columns) if found[j] and _says(column[0], _GENES)]
    best = max(named or range(len(columns)), key=lambda j: len(found[j]))
    for column, genes in zip(columns, found, strict=True):
        # Weights and ranks can pass for Entrez ids.
        further = [gene for gene in genes - found[best] if _number(gene) is None]
        if 2 * len(further) >= max(len(genes), 1) and 4 * len(genes) > len(set(column)):
            raise InputError(
                f"{source} has genes in several columns: {listed([columns[best][0], column[0]])}. "
                "List them in one, with a column 'sign' or 'signature' that tells them apart."
            )
    return columns[best]


def _weight_column(genes: list[str], others: list[list[str]], source: str) -> list[float]:
    """Numbers under another heading could be anything, such as p-values, so they are refused."""
    numeric = [
        column
        for column in others
        if not _says(column[0], _SETS) and any(_number(cell) is not None for cell in column[1:])
    ]
    weights = [column for column in others if _says(column[0], _WEIGHTS)]
    signs = [column for column in others if _says(column[0], _SIGNS) and column not in weights]
    if not weights and not signs:
        weights = [column for column in numeric if not _says(column[0], _GENES)]
        if any(column[0] for column in weights) and not all(map(_holds_signs, weights)):
            raise InputError(
                f"{source} has numbers under {listed(column[0] for column in weights)}. Rename "
                "the column 'weight' if it holds the weights (a hazard ratio needs its logarithm), "
                "and otherwise remove it."
            )
    if len(weights) > 1 or len(signs) > 1:
        raise InputError(
            f"{source} has several columns that could be the weights: "
            f"{listed(column[0] for column in weights + signs)}. Keep one, headed 'weight'."
        )
    values = _weights(genes, weights[0][1:], source) if weights else [1.0] * len(genes)
    if signs and min(values, default=0) >= 0:
        return list(np.sign(_weights(genes, signs[0][1:], source)) * values)
    return values


def _weights(genes: list[str], cells: list[str], source: str) -> list[float]:
    weights = []
    for gene, cell in zip(genes, cells, strict=True):
        if (weight := _number(cell) if gene else 0.0) is None or not np.isfinite(weight):
            found = "no weight" if is_missing(cell) else f"the weight {cell!r}"
            raise InputError(
                f"{source} gives {gene!r} {found}. Give every gene a number, + or -, or up or down."
            )
        weights.append(weight)
    return weights


def _number(cell: str) -> float | None:
    """No weight runs to thousands, so a comma is a decimal mark."""
    word = level_key(cell).removesuffix("regulated").removesuffix("-") or level_key(cell)
    return _SIGN_WORDS.get(word, read_number(cell, "," if "," in cell else "."))


def _holds_signs(column: list[str]) -> bool:
    return {_number(cell) for cell in column[1:] if cell} == {1, -1}


def _counts_rows(column: list[str]) -> bool:
    """Whether this is the nameless 1, 2, 3 of ``write.csv``, or the 0, 1, 2 of pandas."""
    return not column[0] and all(map(str.isdigit, column[1:]))


def _below_headings(cells: list[str], index: GeneIndex) -> list[str]:
    """A list's titles and heading come before its first known gene, and look like no gene id."""
    found = index.find(cells)
    leading = takewhile(lambda cell: cell not in found, cells)
    headings = [
        i
        for i, cell in enumerate(leading)
        if " " in cell or (_says(cell, f"{_GENES}|{_SETS}") and not re.search(r"[^vV]\d", cell))
    ]
    return cells[max(headings, default=-1) + 1 :]


def _says(heading: str, pattern: str) -> bool:
    return re.search(rf"\b({pattern})\b", name_words(heading)) is not None
