"""Simulated survival cohorts, and the same patients as another hospital would record them."""

import numpy as np
import pandas as pd

import pyclassifiability as pc

GENES = [f"GENE{j}" for j in range(60)]
TRANSLATION = {
    "rename": {"Diameter": "size", "ER status": "er", "days": "years"},
    "recode": {"er": {"+": "pos", "-": "neg"}},
    "multiply": {"size": 10},
    "time_unit": "days=years",
}


def hospital(seed, patients=120):
    """The clinical table, and the genes by samples. A third of the genes share a risk factor."""
    rng = np.random.default_rng(seed)
    samples = pd.Index([f"H{seed}-{i}" for i in range(patients)], name="sample")
    factor, size = rng.normal(size=patients), rng.integers(8, 50, patients)
    genes = 8 + rng.normal(size=(len(GENES), patients))
    genes[::3] += factor
    time = rng.exponential(6 / np.exp(factor + (size - 30) / 20))
    end = rng.uniform(3, 12, patients)
    clinical = pd.DataFrame(
        {
            "size": size,
            "er": rng.choice(["neg", "pos"], patients),
            "years": np.minimum(time, end).round(2) + 0.25,
            "died": (time < end).astype(int),
        },
        samples,
    )
    return clinical, pd.DataFrame(genes, GENES, samples.tolist())


def cohort_of(clinical, expression, **options):
    stated = {"variables": ["size", "er"], "time": "years", "event": "died"}
    return pc.Cohort(expression, clinical, **stated | options)


def in_other_terms(clinical):
    """The table that `TRANSLATION` reads."""
    columns = {
        "Diameter": clinical["size"] / 10,
        "ER status": clinical["er"].map({"pos": "+", "neg": "-"}),
        "days": clinical["years"] * 365.25,
    }
    return clinical[["died"]].assign(**columns)


def on_another_scale(expression):
    rng = np.random.default_rng(0)
    shape = len(expression), 1
    return expression * rng.lognormal(2, 2, shape) + rng.normal(500, 300, shape)
