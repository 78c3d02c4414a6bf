"""Simulated patients as the tables that a user would have."""

import pandas as pd

from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.datasets import simulate


def tables(seed, patients=80, genes=400):
    """The clinical table, and the genes by samples."""
    cohort = simulate("routing", patients=patients, genes=genes, seed=seed)
    samples = pd.Index([f"C{seed}-{i}" for i in range(patients)], name="sample")
    clinical = cohort.clinical.assign(poor=cohort.outcome.poor.astype(int)).set_axis(samples)
    return clinical, pd.DataFrame(cohort.expression.T, cohort.genes, samples.tolist())


def cohort_of(clinical, expression, **options):
    variables = clinical.columns.drop("poor")
    return Cohort(expression, clinical, variables=variables, outcome="poor", **options)


def renamed(clinical, expression, samples):
    return clinical.set_axis(pd.Index(samples, name="sample")), expression.set_axis(samples, axis=1)
