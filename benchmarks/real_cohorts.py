"""The default comparison on every real cohort at hand. Nothing is tuned to these.

PYCLASSIFIABILITY_DATA=DIR python -m benchmarks.real_cohorts
"""

import pyclassifiability as pc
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

if __name__ == "__main__":
    for name, options in (TASKS | BLADDER).items():
        print(f"\n{name}\n{pc.compare(real_task(name, options)).summary()}", flush=True)
