"""Pieces that several figures share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pyclassifiability.report.figures.style import SMALL
from pyclassifiability.report.figures.text import wrapped
from pyclassifiability.report.labels import COLOURS, MODELS, MUTED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PERCENT = "{x:.0%}"
# For a line that marks chance, or the ideal.
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
_DASHES = {"clinical": (0, (4, 1.5)), "marker": (0, (1, 1.2))}


def model_label(model: str) -> str:
    return wrapped(MODELS[model], 16)


def model_line(model: str) -> dict[str, Any]:
    """A model's curve, which its dashes tell apart in black and white too."""
    line: dict[str, Any] = {"color": COLOURS[model], "label": MODELS[model]}
    # Dashes go on top, where they still show if two curves coincide.
    return line | ({"linestyle": _DASHES[model], "zorder": 2.5} if model in _DASHES else {})


def interval(ax: Axes, row: float, estimate: Iterable[float], colour: str, form: str) -> None:
    """A value and its limits as a dot on a line, with the numbers beside the axes."""
    value, lower, upper = estimate
    ax.plot([lower, upper], [row, row], color=colour, linewidth=2, solid_capstyle="butt")
    ax.plot(value, row, "o", color=colour, markersize=8, markeredgecolor="white", clip_on=False)
    limits = "" if np.isnan(lower) else f" ({lower:{form}} to {upper:{form}})"
    text = "undefined" if np.isnan(value) else f"{value:{form}}{limits}"
    beside = ax.get_yaxis_transform()
    ax.annotate(text, (1, row), (9, 0), beside, "offset points", va="center", fontsize=SMALL)


def label_rows(ax: Axes, labels: Sequence[str], rows: Sequence[float] | None = None) -> None:
    """Name the rows, from the top down."""
    rows = range(len(labels)) if rows is None else rows
    ax.set_yticks(rows, labels)
    ax.set_ylim(rows[-1] + 0.6, -0.6)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")


def legend_above(ax: Axes, columns: int = 4) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderpad=0,
        borderaxespad=0.6,
        columnspacing=1.2,
        handletextpad=0.5,
        fontsize=SMALL,
    )


def unit_square(ax: Axes, x: str, y: str, top: float = 1) -> None:
    """Two scales of shares from 0, with the diagonal."""
    ax.plot([0, top], [0, top], **GUIDE)
    limits = (-0.015 * top, 1.015 * top)
    ax.set(xlim=limits, ylim=limits, xlabel=x, ylabel=y)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PERCENT)
    ax.grid()


def concordance_axis(ax: Axes, measure: str, lowest: float) -> None:
    """An x axis from below chance to perfect ranking."""
    ax.axvline(0.5, **GUIDE)
    ax.set(xlim=(min(0.45, lowest - 0.02), 1), xlabel=f"{measure} (95% interval)")
    ax.locator_params(axis="x", nbins=6)
