"""What the two-class models really achieve, measured on a large fresh simulated sample."""

import warnings

import pandas as pd
from pyclassifiability.models.catalogue import MODELS

from pyclassifiability import DataWarning, simulate
from pyclassifiability.analyses.study import patients_of
from pyclassifiability.measures import auc

FRESH_PATIENTS = 5000
SETTINGS = ("routing", "genes", "clinical", "additive", "noise")


def simulated(setting, patients, genes, number):
    """Each setting, size and number has a seed of its own."""
    seed = (SETTINGS.index(setting) * 10**4 + patients) * 10**4 + number
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return simulate(setting, patients=patients, genes=genes, seed=seed)


def fresh_samples(settings, genes):
    cohorts = {setting: simulated(setting, FRESH_PATIENTS, genes, 0) for setting in settings}
    return {name: (patients_of(cohort), cohort.outcome.poor) for name, cohort in cohorts.items()}


def true_performance(study, patients, poor):
    """Each model, fitted to the whole study and scored on the fresh patients."""
    rows = {}
    for name, fit in MODELS.items():
        prediction = fit(study.whole()).predict(patients)
        wrong = prediction.poor != poor
        error = (wrong[poor].mean() + wrong[~poor].mean()) / 2
        rows[name] = {"error": error, "auc": auc(poor, prediction.probability).value}
    return pd.DataFrame(rows).T
