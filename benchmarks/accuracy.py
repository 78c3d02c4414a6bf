"""The true balanced error of each model with default settings, on simulated cohorts.

python -m benchmarks.accuracy
"""

from itertools import product

import pandas as pd

from benchmarks.truth import SETTINGS, fresh_samples, simulated, true_performance
from pyclassifiability.analyses.study import study_of
from pyclassifiability.learners.catalogue import PAPER_MODELS
from pyclassifiability.resampling.workers import Execution, Workers

GENES, COHORTS, SIZES = 2000, 20, (50, 150)


def true_errors(fresh, task):
    patients, setting, number = task
    study = study_of(simulated(setting, patients, GENES, number), seed=number)
    return true_performance(study, *fresh[setting])["error"]


if __name__ == "__main__":
    tasks = list(product(SIZES, SETTINGS[:4], range(COHORTS)))
    with Workers(fresh_samples(SETTINGS[:4], GENES), Execution(), None) as workers:
        index = pd.MultiIndex.from_tuples(tasks, names=["patients", "setting", "cohort"])
        errors = pd.DataFrame(list(workers.map(true_errors, tasks, "cohorts")), index)
    for patients, table in errors.groupby("patients"):
        means = table.groupby("setting", sort=False).mean()
        means.loc["mean of the four"] = means.mean()
        means["averaged less best"] = means["averaged"] - means[list(PAPER_MODELS)].min(axis=1)
        print(f"\n{patients} patients\n{means.round(3).to_string()}")
