"""Who goes to which model, and on which variable."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyclassifiability.cohort.wording import counted
from pyclassifiability.report.cells import share
from pyclassifiability.report.figures import parts
from pyclassifiability.report.figures.style import LINE, SMALL, drawing, required
from pyclassifiability.report.figures.text import line_count, wrapped
from pyclassifiability.report.labels import COLOURS, MUTED, RULE, WASH

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyclassifiability.analyses.compare.result import Comparison

_MOST_ROUTERS = 10
_BRANCHES = {
    "easy": (0.24, "expression", "Predict from the genes", "needs the expression assay"),
    "hard": (0.76, "clinical", "Predict from clinical data", "needs no assay"),
}
_ROUTER_BARS = {
    "share_of_folds": ("multistep", "Multi-step: share of folds"),
    "averaged_weight": ("averaged", "Averaged (this package's own): weight"),
}
_ARROW = 1.5


def routing(result: Comparison, ax: Axes | None = None) -> Axes:
    """The multi-step model as fitted to the whole cohort: its rule, and who takes each route."""
    rule, patients = required(result.rule, "the multistep model"), result.patients
    with drawing(ax, height=0.1, per_unit=LINE) as ax:
        y = _box(ax, 0.5, 0, 0.44, counted(len(patients), "patient"), _classes(patients))
        _arrow(ax, 0.5, y)
        rule = wrapped(rule[0].upper() + rule[1:], 54)
        fork = _box(ax, 0.5, y + _ARROW, 0.9, "Route on clinical data", rule, COLOURS["multistep"])
        for route, (x, model, action, cost) in _BRANCHES.items():
            group = patients[patients["route"] == route]
            _arrow(ax, x, fork)
            title = f"{route.capitalize()}: {counted(len(group), 'patient')}"
            y = _box(ax, x, fork + _ARROW, 0.46, title, _classes(group))
            _arrow(ax, x, y)
            used = (cost, COLOURS[model]) if len(group) else ("not used in this cohort", RULE)
            y = _box(ax, x, y + _ARROW, 0.46, action, *used)
        ax.set(xlim=(0, 1), ylim=(y + 0.2, -0.2))
        ax.set_axis_off()
    return ax


def routers(result: Comparison, ax: Axes | None = None) -> Axes:
    """How often each variable was the router, and its weight as the router in ``averaged``.

    The ten leading variables are named. "No split" is the share that went to no variable.
    """
    table = required(result.routers, "the multistep or the averaged model").set_index("variable")
    table = table.loc[table.max(axis=1).sort_values(ascending=False, kind="stable").index]
    named = min(_MOST_ROUTERS, int((table.max(axis=1) >= 0.005).sum()))
    named += len(table) - named == 1
    rows = [(str(name), shares) for name, shares in table.iloc[:named].iterrows()]
    if rest := len(table) - named:
        rows.append((f"({rest} other variables)", table.iloc[named:].sum()))
    if (unsplit := (1 - table.sum()).clip(lower=0)).max() > 1e-9:
        rows.append(("(no split)", unsplit))
    with drawing(ax, height=0.5, per_unit=LINE) as ax:
        y, tops = 0.0, []
        for name, _ in rows:
            text = wrapped(name)
            ax.text(0, y, text, va="top")
            tops.append(y + line_count(text))
            y = tops[-1] + 0.75 * len(table.columns) + 0.5
        for k, column in enumerate(table.columns):
            model, label = _ROUTER_BARS[column]
            shares = [shares[column] for _, shares in rows]
            centres = np.array(tops) + 0.75 * k + 0.3
            ax.barh(centres, shares, 0.6, color=COLOURS[model], label=label)
            for x, centre in zip(shares, centres, strict=True):
                ax.text(x + 0.01, centre, share(round(x, 6)), va="center_baseline", size=SMALL)
        ax.set(xlim=(0, 1.1), ylim=(y, -0.3), yticks=[], xticks=np.linspace(0, 1, 5))
        ax.xaxis.set_major_formatter(parts.PERCENT)
        ax.spines["left"].set_visible(False)
        parts.legend_above(ax)
    return ax


def _classes(patients: pd.DataFrame) -> str:
    poor = patients["truth"].sum()
    return f"{poor:,} poor, {len(patients) - poor:,} good"


def _box(
    ax: Axes, x: float, top: float, width: float, title: str, text: str, colour: str | None = None
) -> float:
    """Draw a box, in lines from the top, and return where it ends."""
    height = line_count(text) + 2.1
    face, edge = (WASH, RULE) if colour is None else ("white", colour)
    ax.bar(x, height, width, top, color=face, edgecolor=edge, linewidth=1.3 if colour else 0.8)
    ax.text(x, top + 1.3, title, ha="center", fontweight="bold")
    for number, line in enumerate(text.splitlines()):
        ax.text(x, top + 2.4 + number, line, ha="center")
    return top + height


def _arrow(ax: Axes, x: float, top: float) -> None:
    arrow = {"arrowstyle": "-|>", "color": MUTED, "shrinkA": 1, "shrinkB": 1}
    ax.annotate("", (x, top + _ARROW), (x, top), arrowprops=arrow)
