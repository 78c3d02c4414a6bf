"""The forest plot of a saved model in several cohorts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pyclassifiability.report import style
from pyclassifiability.report.labels import COLOURS, INK
from pyclassifiability.report.style import drawing, line_count, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyclassifiability.analyses.validate.pooled import PooledValidation

_EXAMPLE = """What `validate_cohorts` returns.
>>> model = pc.fit(pc.simulate("clinical", genes=10), "clinical")
>>> new = [pc.simulate("clinical", genes=10, seed=seed) for seed in (2, 3)]
>>> a, b = ({"clinical": x.clinical.assign(poor=x.outcome.status)} for x in new)
>>> result = pc.validate_cohorts(model, {"A": a, "B": b})"""


@style.figure_of(_EXAMPLE)
def cohorts(result: PooledValidation, ax: Axes | None = None) -> Axes:
    """The gain over the clinical model, or else the discrimination, in each cohort and pooled."""
    table, is_gain = result.cohorts[result.cohorts["model"] == result.shown], result.shown == "gain"
    labels = [wrapped(f"{name} ({n:,})", 20) for name, n in table[["cohort", "events"]].to_numpy()]
    rows = max(map(line_count, labels)) * np.arange(len(labels), dtype=float)
    form, last, pooled = "+.3f" if is_gain else ".3f", rows[-1] + rows[1] + 0.3, result.estimate
    with drawing(ax, height=0.7, per_unit=0.3) as ax:
        for row, found in zip(rows, table[["value", "lower", "upper"]].to_numpy(), strict=True):
            style.interval(ax, row, found, COLOURS[result.model.main_name], form)
        style.interval(ax, last, (pooled.value, pooled.lower, pooled.upper), INK, form)
        style.label_rows(ax, [*labels, "Pooled"], [*rows, last])
        ax.axvline(0 if is_gain else 0.5, **style.GUIDE)
        ax.locator_params(axis="x", nbins=4)
        name = result.quantity.removesuffix(" over the clinical model")
        ax.set_xlabel(f"{name[0].upper()}{name[1:]} (95% interval)")
    return ax
