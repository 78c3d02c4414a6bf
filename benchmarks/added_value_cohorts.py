"""Simulated cohorts for the added-value benchmarks. Different seeds sample one population."""

import numpy as np
import pandas as pd

from pyclassifiability.cohort.cohort import Cohort

OUTCOMES = ("two classes", "time to event", "competing risks")
HORIZON = 5
_MODULE_SIZE = 20


def simulated_cohort(outcome, signal, *, patients, genes, variables=3, seed=1):
    """About half the patients have the event. With no genes, the marker is a column.

    Genes come in modules of 20, correlated at 0.4. The first module, or the marker column, follows
    something unrelated to the outcome (``"noise"``), the clinical risk and nothing more
    (``"redundant"``), or a risk factor that no clinical variable shows (``"planted"``).
    """
    generator = np.random.default_rng(seed)
    clinical = pd.DataFrame(generator.normal(size=(patients, variables)).round(2)).add_prefix("x")
    names, known = list(clinical), (0.6 * clinical["x0"] + 0.3 * clinical["x1"]).to_numpy()
    hidden = (
        known / np.hypot(0.6, 0.3) if signal == "redundant" else generator.normal(size=patients)
    )
    predictor = known + hidden * (signal == "planted")

    if outcome == "two classes":
        clinical["poor"] = (generator.logistic(size=patients) < 1.5 * predictor).astype(int)
        options = {"outcome": "poor"}
    else:
        ends = [generator.uniform(3, 15, patients), generator.exponential(5 * np.exp(-predictor))]
        options = {"time": "time", "event": "status"}
        if outcome == "competing risks":
            ends.append(generator.exponential(20, patients))
            options |= {"event_value": 1, "competing_value": 2}
        clinical["time"], clinical["status"] = (
            np.min(ends, axis=0).round(2),
            np.argmin(ends, axis=0),
        )

    clinical.index = [f"{seed}-{number}" for number in range(patients)]
    if not genes:
        clinical["marker"] = hidden + generator.normal(0, 0.5, patients)
        return Cohort(None, clinical, variables=names, marker="marker", **options)
    values = generator.normal(8, np.sqrt(0.6), (patients, genes))
    for start in range(0, genes, _MODULE_SIZE):
        shared = generator.normal(size=patients) if start else hidden
        values[:, start : start + _MODULE_SIZE] += np.sqrt(0.4) * shared[:, None]
    expression = pd.DataFrame(values, clinical.index, copy=False).add_prefix("gene")
    return Cohort(expression, clinical, variables=names, **options)
