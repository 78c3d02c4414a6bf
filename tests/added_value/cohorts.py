"""Cohorts for added value: simulated ones, whose seeds sample one population, and real ones."""

from pathlib import Path

import numpy as np
import pandas as pd

from pyclassifiability import Cohort, added_value, read_cohort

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


def real_cohorts(data):
    """Each cohort's name, the cohort and its horizon."""

    def read(name, **options):
        folder = Path(data) / "cohorts" / name
        return name, read_cohort(folder / "expression.csv.gz", folder / "clinical.csv", **options)

    variables = ["age", "diameter", "posnodes", "histolgrade", "vasc.invasion", "typesurgery"]
    variables += ["chemotherapy", "hormonaltherapy", "er"]
    yield *read("breast_nki295", variables=variables, time="os_years", event="os_event"), 5
    bladder = read(
        "bladder_gse5479",
        variables=["age", "sex", "clinical_risk"],
        time="pfs_months",
        event="pfs_status",
        event_value=1,
        competing_value=2,
        where="progression_study_set != 'not used'",
        risk_groups="clinical_risk",
    )
    yield *bladder, 60


def cohort(outcome="time to event", signal="planted", patients=120, genes=60, seed=1):
    return simulated_cohort(outcome, signal, patients=patients, genes=genes, seed=seed)


def analyse(cohort, **options):
    horizon = None if cohort.outcome.time is None else HORIZON
    repeats = {"split": 1, "bootstrap": 20}.get(options.get("validation"), 2)
    defaults = {"horizon": horizon, "repeats": repeats, "jobs": 1}
    defaults |= {"n_genes": 20} if cohort.genes else {}
    return added_value(cohort, **defaults | options)


def measure(result, name, model):
    return result.measures.set_index(["measure", "model"]).loc[name, model]
