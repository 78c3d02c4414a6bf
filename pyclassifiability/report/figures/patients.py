"""Maps with a column for each patient, ordered by prognosis and route. None names a patient."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.wording import counted
from pyclassifiability.report.figures import parts
from pyclassifiability.report.figures.style import SMALL, drawing, required
from pyclassifiability.report.labels import MUTED, RULE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

    from pyclassifiability.analyses.compare.result import Comparison

_TOP_GENES = 100
_MOST_COLUMNS = 600
# As shares of the patients: the gap between blocks, and the room that a block's label needs.
_GAP, _LABEL_ROOM = 0.015, 0.11


def patient_errors(result: Comparison, ax: Axes | None = None) -> Axes:
    """How often each model misclassified each patient when that patient was held out."""
    models = list(result.performance["model"])
    errors = result.patients[models]
    order = errors.mean(axis=1).to_numpy()
    with drawing(ax, height=1.3, per_unit=0.32) as ax:
        image = _map(ax, result, errors.to_numpy().T, order, cmap="Greys", vmin=-0.25, vmax=1.15)
        ax.hlines(np.arange(len(models) - 1) + 0.5, *ax.get_xlim(), color="white", linewidth=2)
        ax.set_yticks(range(len(models)), [parts.model_label(model) for model in models])
        _colour_key(ax, image, {0: "never", 0.5: "half", 1: "always"}, "Misclassified")
    return ax


def heat_map(result: Comparison, ax: Axes | None = None) -> Axes:
    """The 100 genes with the largest fold changes in the whole cohort, each standardised.

    Rows run from the gene most raised in poor prognosis to the one most lowered.
    """
    expression = required(result.cohort.expression, "expression values")
    poor = result.patients["truth"].to_numpy(bool)
    change = np.where(poor, 1 / poor.sum(), -1 / (~poor).sum()) @ expression
    top = np.argsort(-np.abs(change).round(10), kind="stable")[:_TOP_GENES]
    top = top[np.argsort(-change[top], kind="stable")]
    values = expression[:, top]
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0, ddof=1), 1)
    scores = (values - values.mean(axis=0)) / spread
    with drawing(ax, height=4.6) as ax:
        # Sorting patients by these genes would paint a gradient, even in noise.
        order = np.zeros(len(scores))
        image = _map(ax, result, scores.T, order, cmap="PuOr_r", vmin=-2.5, vmax=2.5)
        ax.set(yticks=[], ylabel=f"{counted(len(top), 'gene')}, from lowered to raised in poor")
        ticks = {-2.0: "\N{MINUS SIGN}2", 0: "0", 2: "2"}
        _colour_key(ax, image, ticks, "Standard deviations from the gene's mean")
    return ax


def _map(ax: Axes, result: Comparison, values: Floats, order: Floats, **colours: Any) -> AxesImage:
    """Draw rows x patients in blocks, inside which patients are sorted by ``order``."""
    patients = result.patients
    total, routed = len(patients), "route" in patients
    merged = math.ceil(total / _MOST_COLUMNS)
    top, start, ticks = ax.get_xaxis_transform(), 0.0, {}
    for truth, prognosis in (0, "Good"), (1, "Poor"):
        members, first = patients[patients["truth"] == truth], start
        for route, block in members.groupby("route") if routed else [("", members)]:
            rows = block.index.to_numpy()
            rows = rows[np.argsort(order[rows], kind="stable")]
            cuts = np.arange(0, len(rows), merged)
            means = np.add.reduceat(values[:, rows], cuts, axis=1) / np.diff([*cuts, len(rows)])
            # A small block gets margins, so that its label stays clear of the next one's.
            room = max(len(rows), _LABEL_ROOM * total)
            left = start + (room - len(rows)) / 2
            extent = (left, left + len(rows), len(values) - 0.5, -0.5)
            image = ax.imshow(means, extent=extent, aspect="auto", interpolation="none", **colours)
            ticks[start + room / 2] = f"{route}\n{len(rows):,}".strip()
            start += room + _GAP * total
        ends = (first, start - _GAP * total)
        ax.plot(ends, [1.015] * 2, color=MUTED, linewidth=1, transform=top, clip_on=False)
        at = (sum(ends) / 2, 1.015)
        ax.annotate(prognosis, at, (0, 4), top, "offset points", ha="center", fontweight="bold")
        start += _GAP * total
    ax.set(xlim=(0, ends[1]), ylim=(len(values) - 0.5, -0.5))
    ax.set_xticks(list(ticks), list(ticks.values()))
    each = "" if merged == 1 else f"; a column is the mean of up to {merged}"
    ax.set_xlabel(f"Patients, by prognosis{' and route' * routed}{each}")
    ax.spines[:].set_visible(False)
    return image


def _colour_key(ax: Axes, image: AxesImage, ticks: dict[float, str], title: str) -> None:
    from matplotlib.transforms import BboxTransformTo, ScaledTranslation

    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, BboxTransformTo(ax.bbox))
    key = ax.inset_axes((-1.45, 0.34, 1.25, 0.09), transform=inches)
    colours = image.to_rgba(np.linspace(min(ticks), max(ticks), 64)[None])
    extent = (min(ticks), max(ticks), 0, 1)
    key.imshow(colours, aspect="auto", interpolation="none", extent=extent)
    key.set_xticks(list(ticks), list(ticks.values()), color=MUTED, fontsize=SMALL)
    key.set_yticks([])
    key.tick_params(length=0, pad=2, labeltop=True, labelbottom=False)
    key.spines[:].set_color(RULE)
    key.text(-0.07, 0.5, title, transform=key.transAxes, ha="right", va="center", color=MUTED)
