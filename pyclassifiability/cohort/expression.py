"""Making expression values fit for analysis: on a log scale, and without gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.assays import Assays
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import counted
from pyclassifiability.errors import InputError

MAX_MISSING_SHARE = 0.2
_SAMPLED_VALUES = 20_000


@dataclass(frozen=True, eq=False)
class Prepared:
    """Patients by genes, the genes that were kept, and what was done."""

    values: Floats
    genes: tuple[str, ...]
    notes: list[str]


def refuse_outcome_among_genes(
    table: Table, columns: list[str], genes: tuple[str, ...], values: Floats
) -> None:
    """One wide file given as both tables would offer the outcome to the models as a gene."""
    folded = [gene.casefold() for gene in genes]
    for name in columns:
        if name.casefold() in folded:
            as_gene = values[:, folded.index(name.casefold())]
            clinical = pd.to_numeric(table.column(name), "coerce").to_numpy(float, na_value=np.nan)
            if np.array_equal(clinical, as_gene, equal_nan=True):
                raise InputError(
                    f"The expression table holds the outcome's column {name!r}, which would be "
                    "used as a gene. Remove every clinical column from it."
                )


def prepare(assays: Assays, clinical: Table, codes: Floats, options: CohortOptions) -> Prepared:
    """Take logs if need be, drop genes with many gaps and fill the rest.

    ``clinical`` holds the analysed patients' rows, and ``codes`` their variables as numbers.
    """
    samples = list(clinical.frame.index)
    values, genes, source = assays.values(samples), assays.genes, assays.table.source
    assays.refuse_empty(values, tuple(samples))
    columns = [name for name in (options.outcome, options.time, options.event) if name]
    refuse_outcome_among_genes(clinical, columns, genes, values)
    scale = options.scale
    notes = []
    gaps = np.zeros(len(genes), dtype=np.int64)
    for row in values:  # A mask of the whole matrix would raise the peak memory.
        gaps += np.isnan(row)
    keep = gaps <= MAX_MISSING_SHARE * len(values) + 1e-9
    if not keep.any():
        raise InputError(
            f"Every gene in {source} is missing in over 20% of the patients. "
            "Remove the samples that failed."
        )
    if dropped := int((~keep).sum()):
        notes.append(f"Dropped {counted(dropped, 'gene')} missing in over 20% of the patients.")
    if scale is None:
        refuse_unlogged(values, source)
    elif scale == "linear":
        negative = int((values < 0).sum())
        floored = f", after raising {counted(negative, 'negative value')} to 0" if negative else ""
        notes.append(f"Expression was transformed to log2(x + 1){floored}.")
        values = log_intensities(values)
    elif scale == "counts":
        # On the log scale such a gene would follow the library size, and nothing else.
        silent = keep & ~(values > 0).any(axis=0)
        keep &= ~silent
        values = _voom(values, source, assays.normalisation_factors(samples))
        notes.append(
            "Counts were transformed to log2 counts per million by limma's voom; "
            f"{counted(int(silent.sum()), 'gene')} with no reads were dropped."
        )
    if filled := int(gaps[keep].sum()):
        _fill_with_medians(values, np.flatnonzero(keep & (gaps > 0)))
        notes.append(f"Filled {counted(filled, 'missing value')} with the gene's median.")
    if not keep.all():
        values = _keep_columns(values, np.flatnonzero(keep))
        genes = tuple(gene for gene, kept in zip(genes, keep, strict=True) if kept)
    return Prepared(values, genes, notes)


def refuse_unlogged(values: Floats, source: str) -> None:
    """Stop at values that no usual log scale gives."""
    some = values.ravel()
    if len(some) > _SAMPLED_VALUES:
        some = some[np.random.default_rng(0).integers(len(some), size=_SAMPLED_VALUES)]
    some = some[~np.isnan(some)]
    if not some.size:
        return
    largest = float(np.fmax.reduce(values, axis=None))
    # Most logged data pass here, without the sorting that quantiles take.
    if largest <= 50 and (some.min() <= 0 or np.mean(some < 2) < 0.5):
        return
    low, middle, high = np.quantile(some, [0, 0.5, 0.99])
    ratios = low > 0 and 0.5 < middle < 2 and largest > 20 * middle
    if high > 50 or (low >= 0 and largest > 100) or ratios:
        raise InputError(
            f"The values in {source} do not look logged: their median is {middle:.4g} and the "
            f"largest is {largest:.6g}. Give --scale linear for intensities, ratios or TPM, "
            "--scale counts for read counts, or --scale log to use them as they are."
        )


def log_intensities(values: Floats) -> Floats:
    """log2(x + 1), in place, with negative intensities read as 0."""
    np.maximum(values, 0, out=values)
    values += 1
    return np.log2(values, out=values)


def log_counts(counts: Floats, source: str, factors: Floats | float = 1.0) -> Floats:
    """What voom gives, for new patients, whose prediction must not start R.

    ``counts`` is patients by genes, and ``factors`` scale each patient's library size.
    """
    sizes = _library_sizes(counts, source) * factors
    return np.log2((counts + 0.5) / (sizes[:, None] + 1) * 1e6)


def _voom(counts: Floats, source: str, factors: Floats) -> Floats:
    from r_bridge.files import voom

    sizes, gaps = _library_sizes(counts, source) * factors, np.isnan(counts)
    logged = np.ascontiguousarray(voom(np.nan_to_num(counts, copy=False).T, sizes).T)
    logged[gaps] = np.nan
    return logged


def _library_sizes(counts: Floats, source: str) -> Floats:
    sizes: Floats = np.nansum(counts, axis=1)
    if (counts < 0).any() or not sizes.all() or counts.shape[1] < 2:
        raise InputError(
            f"{source} does not hold read counts: it has negative values, a single gene or a "
            "sample with no reads. Remove such samples, or give --scale log or --scale linear."
        )
    return sizes


def _fill_with_medians(values: Floats, columns: np.ndarray) -> None:
    # A block at a time keeps the memory small; sorting puts the gaps last.
    for block in np.array_split(columns, len(columns) // 2000 + 1):
        part = values[:, block]
        gaps = np.isnan(part)
        seen, ordered, each = (~gaps).sum(axis=0), np.sort(part, axis=0), np.arange(len(block))
        medians = (ordered[(seen - 1) // 2, each] + ordered[seen // 2, each]) / 2
        values[:, block] = np.where(gaps, medians, part)


def _keep_columns(values: Floats, columns: np.ndarray) -> Floats:
    """Some columns of a C-ordered matrix, moved to the front of its own memory."""
    kept = values.reshape(-1)[: len(values) * len(columns)].reshape(len(values), len(columns))
    for i, row in enumerate(values):
        kept[i] = row[columns]
    return kept
