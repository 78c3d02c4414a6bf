"""Patients in risk categories and in existing risk groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Floats
from pyclassifiability.report.figures import parts
from pyclassifiability.report.figures.accuracy import time_label
from pyclassifiability.report.figures.style import LINE, SMALL, drawing, required
from pyclassifiability.report.figures.text import line_count, wrapped
from pyclassifiability.report.labels import COLOURS, MUTED, RULE, WASH

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyclassifiability.analyses.added_value.result import RiskValidation

MOST_GROUPS = 6
# The tints of a move to the right category, of none, and of a move to the wrong one.
_MOVES = {1: ("#bfdcec", "Moved the right way"), 0: (WASH, "Stayed"), -1: ("#f5d7bf", "Wrong way")}
_SIDES = {"high": (COLOURS["marker"], "-"), "low": (MUTED, "--")}
_PANEL_LINES = 7


def reclassification(result: RiskValidation, ax: Axes | None = None) -> Axes:
    """Patients by their risk category under the clinical and under the combined model."""
    table = result.reclassification
    names = [name.replace(" to under ", " to ") for name in table["combined"].unique()]
    size, horizon = len(names), result.model.horizon
    titles = ["Poor prognosis", "Good prognosis"]
    if horizon is not None:
        titles = [f"Event by {horizon:g}", f"No event by {horizon:g}"]
    counts = table["validated"].to_numpy().reshape(2, size, size)
    outcome, clinical, combined = np.indices(counts.shape)
    rows = outcome * (size + 1) + clinical + 1
    moves = np.sign(combined - clinical) * (1 - 2 * outcome)
    with drawing(ax, height=0.9, per_unit=0.28) as ax:
        for move, (colour, label) in _MOVES.items():
            cells = moves == move
            ax.barh(rows[cells], 0.98, 0.92, combined[cells] - 0.49, color=colour, label=label)
        for x, y, count in zip(combined.flat, rows.flat, counts.flat, strict=True):
            text = "\N{EN DASH}" if np.isnan(count) else f"{count:,.1f}"
            ax.text(x, y, text, ha="center", va="center_baseline")
        for title, row in zip(titles, (0, size + 1), strict=True):
            ax.text(-0.49, row + 0.3, title, fontweight="bold")
        ax.set_yticks(rows[..., 0].ravel(), names * 2)
        ax.set_xticks(range(size), [wrapped(name, max(48 // size, 6)) for name in names])
        ax.set(xlim=(-0.5, size - 0.5), ylim=(rows.max() + 0.5, -0.4))
        ax.set(xlabel="Risk under the combined model", ylabel="Risk under the clinical model")
        ax.spines[:].set_visible(False)
        parts.legend_above(ax)
    return ax


def risk_groups(result: RiskValidation, ax: Axes | None = None) -> Axes:
    """Cumulative risk by high and low marker in each existing risk group, with numbers at risk.

    The curves are 1 - Kaplan-Meier, or Aalen-Johansen with competing events. Ticks mark censoring.
    Of more than six groups, the six largest are drawn.
    """
    from matplotlib.ticker import MaxNLocator

    curves = required(result.risk_group_curves, "risk groups and a time-to-event outcome")
    sizes = curves.groupby(["group", "marker"])["at_risk"].max().groupby("group").sum()
    curves = curves[curves["group"].isin(sizes.nlargest(MOST_GROUPS).index)]
    end, highest = curves["time"].max(), max(np.ceil(curves["risk"].max() * 5) / 5, 0.2)
    times = np.asarray(MaxNLocator(7, steps=[1, 2, 3, 5, 10]).tick_values(0, end))
    times, left = times[times <= end], -0.06 * end
    with drawing(ax, height=0.55, per_unit=LINE) as ax:
        y = 0.0
        labels: dict[float, str] = {}
        for group, members in curves.groupby("group", sort=False):
            title = wrapped(f"{result.cohort.options.risk_groups}: {group}", 50)
            ax.text(left, y, title, va="top", fontweight="bold")
            floor = y + line_count(title) + 0.5 + _PANEL_LINES
            levels = floor - _PANEL_LINES * np.array([0, 0.5, 1])
            ax.hlines(levels, 0, end, RULE, linewidth=0.5, zorder=1)
            labels |= {level: f"{k * highest / 2:.0%}" for k, level in enumerate(levels)}
            y = floor + 0.9
            labels[y] = "Time"
            _row(ax, y, times, [f"{time:g}" for time in times], MUTED)
            for side, curve in members.groupby("marker"):
                y += 1.05
                labels[y] = f"At risk, {side}"
                _curve(ax, curve, floor - _PANEL_LINES * curve["risk"].to_numpy() / highest)
                _row(ax, y, times, [f"{n:,}" for n in _at_risk(curve, times)], _SIDES[str(side)][0])
            y += 1.4
        for side, (colour, dashes) in _SIDES.items():
            ax.plot([], [], dashes, color=colour, label=f"Cumulative risk, marker {side}")
        ax.set_yticks(list(labels), list(labels.values()), fontsize=SMALL)
        ax.set(xlim=(left, 1.04 * end), ylim=(y - 0.8, -0.3), xticks=[], xlabel=time_label(result))
        ax.spines[:].set_visible(False)
        parts.legend_above(ax)
    return ax


def _at_risk(curve: pd.DataFrame, times: Floats) -> list[int]:
    """How many were still followed and free of any event, just before each time."""
    return list(np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], times)])


def _curve(ax: Axes, curve: pd.DataFrame, y: Floats) -> None:
    (colour, dashes), x = _SIDES[curve["marker"].iloc[0]], curve["time"].to_numpy()
    ax.step(x, y, dashes, where="post", color=colour, linewidth=1.3)
    # Ticks closer together than a hair's breadth would only make the file larger.
    censored = np.flatnonzero(curve["censored"])
    ticks = censored[np.unique(np.round(400 * x[censored] / (x[-1] or 1)), return_index=True)[1]]
    ax.plot(x[ticks], y[ticks], "|", color=colour, markersize=4, markeredgewidth=0.5)


def _row(ax: Axes, y: float, times: Floats, cells: list[str], colour: str) -> None:
    for time, cell in zip(times, cells, strict=True):
        ax.text(time, y, cell, ha="center", va="center_baseline", color=colour, fontsize=SMALL)
