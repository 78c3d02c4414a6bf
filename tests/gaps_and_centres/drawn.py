"""Small cohorts with gaps and centres."""

import numpy as np
import pandas as pd

import pyclassifiability as pc

VARIABLES = ["age", "size", "grade"]
CLASSES, TIMES = {"outcome": "poor"}, {"time": "time", "event": "event"}


def tables(patients=160, *, missing=0.0, centres=5, seed=1, prefix="s"):
    """Genes by samples and clinical data. The centre moves the risk, and half of the genes."""
    generator = np.random.default_rng(seed)
    age, noise, other = generator.normal(size=(3, patients))
    size, site = 0.8 * age + 0.6 * noise, np.arange(patients) % centres
    shift = np.linspace(-1.2, 1.2, centres)[site]
    risk = size + shift
    time = generator.exponential(5 * np.exp(-0.8 * risk))
    clinical = pd.DataFrame(
        {
            "age": 60 + 10 * age,
            "size": 30 + 5 * size,
            "grade": np.where(size + other > 0, "high", "low"),
            "marker": generator.normal(size=patients),
            "site": [f"site {k}" for k in site],
            "poor": (risk + generator.logistic(size=patients) > 0).astype(int),
            "time": np.minimum(time, 10).round(2) + 0.01,
            "event": (time < 10).astype(int),
        },
        index=[f"{prefix}{k}" for k in range(patients)],
    )
    genes = generator.normal(8, 1, (40, patients))
    genes[:20] += shift
    for name in VARIABLES:
        clinical[name] = clinical[name].mask(generator.random(patients) < missing)
    return pd.DataFrame(genes, [f"G{k}" for k in range(40)], clinical.index), clinical


def cohort(both, outcome=CLASSES, **options):
    return pc.Cohort(*both, **{"variables": VARIABLES, **outcome, **options})
