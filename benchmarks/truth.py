"""What the two-class models really achieve, measured on a large fresh simulated sample."""

import warnings

import pandas as pd

from pyclassifiability import DataWarning, simulate
from pyclassifiability.analyses.study import study_of
from pyclassifiability.learners.catalogue import default_models, make_learners
from pyclassifiability.measures import auc

FRESH_PATIENTS = 5000
SETTINGS = ("routing", "genes", "clinical", "additive", "noise")


def simulated(setting, patients, genes, number):
    """Each setting, size and number has a seed of its own."""
    seed = (SETTINGS.index(setting) * 10**4 + patients) * 10**4 + number
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return simulate(setting, patients=patients, genes=genes, seed=seed)


def fresh_samples(settings, genes):
    studies = {name: study_of(simulated(name, FRESH_PATIENTS, genes, 0), 1) for name in settings}
    return {name: (study.patients, study.outcome.poor) for name, study in studies.items()}


def true_performance(study, patients, poor):
    """Each model, fitted to the whole study and scored on the fresh patients."""
    rows = {}
    for name, learner in make_learners(default_models("two classes"), {}).items():
        prediction = learner.fit(study.whole()).predict(patients)
        wrong = prediction.poor != poor
        error = (wrong[poor].mean() + wrong[~poor].mean()) / 2
        rows[name] = {"error": error, "auc": auc(poor, prediction.risk).value}
    return pd.DataFrame(rows).T
