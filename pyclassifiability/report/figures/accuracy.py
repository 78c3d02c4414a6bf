"""How well risk models rank patients, how true their risks are, and what they are worth."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pyclassifiability import measures
from pyclassifiability.analyses.validation import Validation
from pyclassifiability.report.figures import parts
from pyclassifiability.report.figures.style import drawing, required
from pyclassifiability.report.figures.text import wrapped
from pyclassifiability.report.labels import COLOURS, INK, MEASURES, MODELS, MUTED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyclassifiability.analyses.added_value.result import RiskValidation

_WITH_COVARIATES = ("clinical", "marker", "combined")


def four_models(result: RiskValidation, ax: Axes | None = None) -> Axes:
    """The measure that decides the verdict, validated and apparent. Higher is better."""
    measure = result.verdict.measure
    table = result.measures.query("measure == @measure and model != 'gain'")
    with drawing(ax, height=0.8, per_unit=0.34) as ax:
        columns = ["model", "validated", "lower", "upper"]
        for row, (model, *estimate) in enumerate(table[columns].to_numpy()):
            parts.interval(ax, row, estimate, COLOURS[model], ".3f")
        if table["apparent"].notna().any():
            label = "Apparent: on the model's own training patients"
            ax.plot(table["apparent"], range(len(table)), "|", color=INK, ms=13, label=label)
            parts.legend_above(ax)
        parts.label_rows(ax, [MODELS[model] for model in table["model"]])
        parts.concordance_axis(ax, f"Validated {MEASURES[measure]}", table["lower"].min())
    return ax


def roc(result: RiskValidation | Validation, ax: Axes | None = None) -> Axes:
    """Validated ROC curves: for poor prognosis, or for an event by the horizon."""
    with drawing(ax, height=4.3) as ax:
        if isinstance(result, Validation):
            predictions = result.predictions
            curve = measures.roc_curve(predictions["truth"], predictions["probability"])
            line = parts.model_line(result.model.name)
            ax.plot(curve.false_positive_rate, curve.sensitivity, **line)
        else:
            for model in _WITH_COVARIATES:
                rows = result.roc[result.roc["model"] == model]
                points = np.r_[[[0, 0]], rows[["false_positive_rate", "validated"]]]
                ax.plot(*points.T, **parts.model_line(model))
        parts.unit_square(ax, "1 \N{MINUS SIGN} specificity", "Sensitivity")
        parts.legend_above(ax)
    return ax


def auc_over_time(result: RiskValidation, ax: Axes | None = None) -> Axes:
    """The validated AUC for an event by each time, with the combined model's 95% intervals."""
    table = required(result.auc_over_time, "a time-to-event outcome")
    with drawing(ax, height=3) as ax:
        for model in _WITH_COVARIATES:
            rows = table[table["model"] == model]
            ax.plot(rows["time"], rows["validated"], marker="o", ms=2.5, **parts.model_line(model))
        band = table.loc[table["model"] == "combined", ["time", "lower", "upper"]].to_numpy()
        ax.fill_between(*band.T, color=COLOURS["combined"], alpha=0.12, linewidth=0)
        ax.axhline(0.5, **parts.GUIDE)
        ax.set(xlabel=time_label(result), ylabel="AUC")
        ax.set_ylim(top=1.005)
        ax.grid(axis="y")
        parts.legend_above(ax)
    return ax


def calibration(result: RiskValidation, ax: Axes | None = None) -> Axes:
    """Observed against predicted risk in groups of patients, validated, with 95% intervals."""
    table = result.calibration.dropna(subset=["predicted", "observed"])
    table = table[table["model"].isin(["clinical", "combined"])]
    with drawing(ax, height=4.3) as ax:
        for model, symbol in ("clinical", "s"), ("combined", "o"):
            rows = table[table["model"] == model]
            x, line = rows["predicted"], parts.model_line(model)
            ax.vlines(x, rows["lower"], rows["upper"], COLOURS[model], linewidth=1, alpha=0.5)
            ax.plot(x, rows["observed"], marker=symbol, ms=5, **line)
        highest = np.nanmax(table[["predicted", "observed", "upper"]].to_numpy(float), initial=0.1)
        parts.unit_square(ax, "Predicted risk", "Observed risk", np.ceil(highest * 5) / 5)
        ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
        parts.legend_above(ax)
    return ax


def decision_curve(result: RiskValidation, ax: Axes | None = None) -> Axes:
    """The validated net benefit of treating patients whose risk is above each threshold."""
    curves = result.decision_curve.pivot(index="threshold", columns="model", values="validated")
    with drawing(ax, height=3.2) as ax:
        for model in _WITH_COVARIATES:
            ax.plot(curves[model], **parts.model_line(model))
        ax.plot(curves["treat all"], color=MUTED, linewidth=1, label="Treat all", zorder=1)
        ax.axhline(0, color=INK, linewidth=1, label="Treat none", zorder=1)
        top = 1.08 * np.nanmax(curves.to_numpy(), initial=0.01)
        ax.set(xlim=(0, 1), ylim=(-0.2 * top, top), xlabel="Risk threshold", ylabel="Net benefit")
        ax.xaxis.set_major_formatter(parts.PERCENT)
        ax.grid(axis="y")
        parts.legend_above(ax, columns=3)
    return ax


def time_label(result: RiskValidation) -> str:
    return wrapped(f"Time ({result.cohort.options.time})", 56)
