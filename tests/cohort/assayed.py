"""A small cohort whose genes differ in level, as real ones do."""

import numpy as np
import pandas as pd

from pyclassifiability import Cohort


def tables(patients=40, genes=300, seed=0):
    """Logged expression with genes in rows, and its clinical table."""
    generator = np.random.default_rng(seed)
    samples = [f"S{i}" for i in range(patients)]
    values = generator.normal(8, 2, (genes, 1)) + generator.normal(size=(genes, patients))
    clinical = pd.DataFrame(
        {
            "sample": samples,
            "age": generator.permutation(patients) + 30,
            "poor": np.arange(patients) % 2,
        }
    )
    return pd.DataFrame(values, [f"G{j}" for j in range(genes)], samples), clinical


def counts_of(expression):
    return np.exp2(expression).round()


def cohort_of(expression, clinical, **options):
    return Cohort(expression, clinical, **{"variables": ["age"], "outcome": "poor"} | options)
