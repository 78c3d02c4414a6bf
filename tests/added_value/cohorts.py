"""Small simulated cohorts, analysed quickly."""

from benchmarks.added_value_cohorts import HORIZON, simulated_cohort
from pyclassifiability.analyses.added_value.analysis import added_value


def cohort(outcome="time to event", signal="planted", patients=120, genes=60, seed=1):
    return simulated_cohort(outcome, signal, patients=patients, genes=genes, seed=seed)


def analyse(cohort, **options):
    horizon = None if cohort.outcome.time is None else HORIZON
    repeats = {"split": 1, "bootstrap": 20}.get(options.get("validation"), 2)
    defaults = {"horizon": horizon, "repeats": repeats, "n_genes": 20, "jobs": 1}
    return added_value(cohort, **defaults | options)


def measure(result, name, model):
    return result.measures.set_index(["measure", "model"]).loc[name, model]
