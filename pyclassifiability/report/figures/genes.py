"""How steadily genes are selected, and how many are needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pyclassifiability.cohort.wording import counted
from pyclassifiability.report.figures import parts
from pyclassifiability.report.figures.style import drawing, required
from pyclassifiability.report.labels import COLOURS, MEASURES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyclassifiability.analyses.added_value.result import AddedValue
    from pyclassifiability.analyses.compare.result import Comparison

_COLOUR = COLOURS["expression"]


def gene_stability(result: Comparison | AddedValue, ax: Axes | None = None) -> Axes:
    """The share of resamples that selected each gene, steadiest first, of those ever selected."""
    genes = required(result.genes, "a model that selects genes")
    shares, counts = np.unique(genes["stability"][genes["stability"] > 0], return_counts=True)
    shares, edges = shares[::-1], np.r_[0, counts[::-1].cumsum()]
    with drawing(ax, height=2.6) as ax:
        stable = f"Stable, in over half of resamples: {genes['stable'].sum():,}"
        ax.stairs(np.where(shares > 0.5, shares, 0), edges, fill=True, color=_COLOUR, label=stable)
        others = f"Less often: {edges[-1] - genes['stable'].sum():,}"
        ax.stairs(shares, edges, fill=True, color=_COLOUR, alpha=0.3, label=others)
        ax.axhline(0.5, **parts.GUIDE)
        ax.set(xlim=(0, edges[-1]), ylim=(0, 1.02), yticks=np.linspace(0, 1, 5))
        ax.set(xlabel="Genes ever selected, steadiest first", ylabel="Share of resamples")
        ax.locator_params(axis="x", integer=True, nbins=6)
        ax.yaxis.set_major_formatter(parts.PERCENT)
        parts.legend_above(ax)
    return ax


def gene_counts(result: Comparison | AddedValue, ax: Axes | None = None) -> Axes:
    """The gene score's cross-validated accuracy against its number of genes. Higher is better."""
    table = required(result.gene_counts, "the gene_counts option")
    with drawing(ax, height=0.6, per_unit=0.28) as ax:
        for row, estimate in enumerate(table[["validated", "lower", "upper"]].to_numpy()):
            parts.interval(ax, row, estimate, _COLOUR, ".2f")
        parts.label_rows(ax, [counted(count, "gene") for count in table["genes"]])
        parts.concordance_axis(ax, MEASURES[table["measure"].iloc[0]], table["lower"].min())
    return ax
