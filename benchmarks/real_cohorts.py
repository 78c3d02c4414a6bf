"""The default analyses on every real cohort at hand. Nothing is tuned to these.

PYCLASSIFIABILITY_DATA=DIR python -m benchmarks.real_cohorts
"""

import os

import pyclassifiability as pc
from tests.added_value.cohorts import real_cohorts
from tests.live_r import live_r
from tests.two_class import TASKS, real_task

BLADDER = {
    "bladder_gse1827": {
        "time": "days_to_death",
        "event": "vital_status",
        "event_value": "deceased",
        "poor_before": 730,
        "good_after": 730,
        "variables": ["age", "gender", "summarygrade", "summarystage", "surgery_type"],
    },
    "bladder_gse5479": {
        "where": "progression_study_set != 'not used' & !is.na(clinical_risk)",
        "time": "pfs_months",
        "event": "pfs_status",
        "event_value": 1,
        "censored_value": [0, 2],
        "poor_before": 60,
        "good_after": 60,
        "variables": ["age", "sex", "clinical_risk"],
    },
}

NODE_POSITIVE = """
emit_table("old", with(subset(rotterdam, nodes > 0), data.frame(
  pid, age, meno, size, nodes, pgr, days = ifelse(recur, rtime, dtime), relapse = pmax(recur, death)
)))
emit_table("new", with(gbsg, data.frame(
  pid, age, meno, size = cut(size, c(0, 20, 50, Inf), levels(rotterdam$size)), nodes, pgr,
  days = rfstime, relapse = status
)))
"""


def rotterdam_to_gbsg():
    tables = live_r(NODE_POSITIVE, ["survival"])
    options = {"variables": ["age", "meno", "size", "nodes"], "time": "days", "event": "relapse"}
    cohort = pc.Cohort(None, tables["old"], marker="pgr", id_column="pid", **options)
    fitted = pc.added_value(cohort, horizon=1826, splines="age", log="nodes", log1p="pgr")
    return pc.validate(fitted.saved_model, tables["new"], id_column="pid")


if __name__ == "__main__":
    for name, options in (TASKS | BLADDER).items():
        print(f"\n{name}\n{pc.compare(real_task(name, options)).summary()}", flush=True)
    for name, cohort, horizon in real_cohorts(os.environ["PYCLASSIFIABILITY_DATA"]):
        print(f"\n{name}\n{pc.added_value(cohort, horizon=horizon).summary()}", flush=True)
    print(f"\nrotterdam to gbsg\n{rotterdam_to_gbsg().summary()}")
