"""How often compare's intervals cover the truth, and its verdict and router test speak.

python -m benchmarks.coverage [JOBS]
"""

import sys

import numpy as np
import pandas as pd
from pyclassifiability.analyses.compare.cross_validation import cross_validate
from pyclassifiability.analyses.compare.design import choose_folds
from pyclassifiability.models.settings import MODEL_NAMES, Settings

from benchmarks.truth import SETTINGS, fresh_samples, simulated, true_performance
from pyclassifiability.analyses.compare import tables
from pyclassifiability.analyses.compare.permutation import router_test
from pyclassifiability.analyses.compare.result import RoutingVerdict, routing_verdict
from pyclassifiability.analyses.study import study_of
from pyclassifiability.measures.intervals import Z_95
from pyclassifiability.resampling.workers import Execution, Workers

GENES, KEPT_GENES, REPEATS, PERMUTATIONS = 300, 100, 1, 19
COHORTS = {50: 200, 150: 100}
FIRST_COHORT = 1000  # The intervals were designed on cohorts with other seeds.


def one_cohort(fresh, task):
    patients, setting, number = task
    cohort = simulated(setting, patients, GENES, number)
    study = study_of(cohort, Settings(n_genes=KEPT_GENES), seed=number)
    with Workers(study, Execution(jobs=1), None) as workers:
        folds = choose_folds(study, given=None, scheme=None, k=None, repeats=REPEATS)
        held_out = cross_validate(workers, MODEL_NAMES, folds, "folds")
        router = router_test(workers, study, PERMUTATIONS)
    truth = true_performance(study, *fresh[setting])
    error = truth["error"]
    found = tables.performance_table(study, held_out).set_index("model")
    pairs = tables.difference_table(study, held_out)
    true_gaps = error[pairs["model"]].to_numpy() - error[pairs["reference"]].to_numpy()
    helps = routing_verdict(pairs) == RoutingVerdict.HELPS
    beats = error["multistep"] < error
    truly_helps = setting == "routing" and beats["expression"] and beats["clinical"]
    sensitivity, specificity, poor = found["sensitivity"], found["specificity"], study.poor.sum()
    binomial = sensitivity * (1 - sensitivity) / poor
    binomial += specificity * (1 - specificity) / (patients - poor)
    return {
        "model": error.between(found["lower"], found["upper"]).to_numpy(),
        "binomial": (abs(found["balanced_error"] - error) <= Z_95 * binomial**0.5 / 2).to_numpy(),
        "pair": pd.Series(true_gaps).between(pairs["lower"], pairs["upper"]).to_numpy(),
        "auc bias": (found["auc"] - truth["auc"]).to_numpy(),
        "helps": helps,
        "helps wrongly": helps and not truly_helps,
        "helps, but matched": helps and not (beats["prevalidation"] and beats["forest"]),
        "router p <= 0.05": router.p_value <= 0.05,
    }


def summarise(cohorts):
    mean = {key: np.mean([cohort[key] for cohort in cohorts], axis=0) for key in cohorts[0]}
    return {
        "coverage": mean["model"].mean(),
        "worst model": mean["model"].min(),
        "binomial, worst": mean["binomial"].min(),
        "differences": mean["pair"].mean(),
        "worst pair": mean["pair"].min(),
        "largest auc bias": max(mean["auc bias"], key=abs),
        **{key: share for key, share in mean.items() if key.startswith(("helps", "router"))},
    }


if __name__ == "__main__":
    execution = Execution(jobs=int(sys.argv[1]) if len(sys.argv) > 1 else None)
    rows = {}
    with Workers(fresh_samples(SETTINGS, GENES), execution, None) as workers:
        for patients, count in COHORTS.items():
            for setting in SETTINGS:
                tasks = [(patients, setting, FIRST_COHORT + number) for number in range(count)]
                cohorts = list(workers.map(one_cohort, tasks, f"{setting}, {patients} patients"))
                rows[patients, setting] = summarise(cohorts)
                print(patients, setting, "done", file=sys.stderr)
    print(pd.DataFrame(rows).T.round(3).to_string())
