"""Are imputation and centres judged rightly, and at what cost? See docs/gaps-and-centres.md.

python -m benchmarks.gaps_and_centres accuracy --cohorts 60
python -m benchmarks.gaps_and_centres repeating --cohorts 200
python -m benchmarks.gaps_and_centres centres --cohorts 200
PYCLASSIFIABILITY_DATA=DIR python -m benchmarks.gaps_and_centres time
"""

import argparse
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pyclassifiability as pc

PATIENTS, FRESH_PATIENTS, GENES, CENTRES, HORIZON = 300, 10_000, 60, 5, 5
MISSING, VARIABLES, EFFECTS = 0.15, ["x0", "x1", "x2"], np.array([0.8, 0.4, 0.2])
OUTCOMES = {"outcome": "poor"}, {"time": "time", "event": "event"}
FIRST_SEED = 18_000


def draw(patients, seed, genes):
    """A third of the genes follow a hidden "factor", the first "variable" or the "centre"."""
    generator = np.random.default_rng(seed)
    clinical = 0.6 * generator.normal(size=(patients, 1)) + 0.8 * generator.normal(
        size=(patients, 3)
    )
    site, factor = np.arange(patients) % CENTRES, generator.normal(size=patients)
    values, risk = generator.normal(8, 1, (patients, GENES)), clinical @ EFFECTS
    table = pd.DataFrame(clinical, [f"{seed}-{k}" for k in range(patients)], VARIABLES)
    if genes == "centre":
        values[:, : GENES // 3] += generator.normal(size=(CENTRES, GENES // 3))[site]
        risk += generator.normal(0, 0.8, CENTRES)[site]
    else:
        values[:, : GENES // 3] += (factor if genes == "factor" else clinical[:, 0])[:, None]
        risk += 0.6 * factor * (genes == "factor")
        table = table.mask(generator.random(table.shape) < MISSING)
    ends, lost = generator.exponential(7 * np.exp(-risk)), generator.uniform(2, 15, patients)
    table = table.assign(
        site=site,
        poor=(1.5 * risk + generator.logistic(size=patients) > 0).astype(int),
        time=np.minimum(ends, lost),
        event=(ends < lost).astype(int),
    )
    return pd.DataFrame(values, table.index, [f"G{k}" for k in range(GENES)]), table


def analysed(number, genes, **options):
    """Even-numbered cohorts have two classes, and the others a time to an event."""
    tables = draw(PATIENTS, FIRST_SEED + number, genes)
    cohort = pc.Cohort(*tables, variables=VARIABLES, **OUTCOMES[number % 2], **options)
    return pc.added_value(cohort, horizon=HORIZON if number % 2 else None, repeats=1, jobs=1)


def accuracy(cohorts):
    """The validated AUC or c-index, less that of the saved model in a fresh sample with gaps."""
    (genes, fresh), rows = draw(FRESH_PATIENTS, FIRST_SEED - 1, "factor"), []
    for number in range(cohorts):
        result = analysed(number, "factor", missing="impute")
        truths = []
        for share in 0, None:  # With nobody assayed, the risks are the clinical model's.
            risk = result.model.predict(fresh, genes, assay_share=share)["risk"]
            timed = {"time": fresh["time"]} if number % 2 else {}
            status = fresh["event" if number % 2 else "poor"]
            truths.append(pc.measures.c_index(status, risk, **timed).value)
        own = result.measures.query("measure == 'c_index'").set_index("model")["validated"]
        clinical, combined = own[["clinical", "combined"]] - truths
        rows.append((len(result.cohort), clinical, combined, combined - clinical))
    errors = pd.DataFrame(rows, columns=["patients", "clinical", "combined", "gain"])
    print(errors.agg(["mean", "sem"]).round(4))


def _shares(verdicts):
    called = pd.get_dummies(pd.Series(verdicts), dtype=float)
    print(called.agg(["sum", "mean", "sem"]).round(3))


def repeating(cohorts):
    _shares([analysed(k, "variable", missing="impute").verdict.answer for k in range(cohorts)])


def centres(cohorts):
    _shares([analysed(k, "centre", centre="site").verdict.answer for k in range(cohorts)])
    print("Without --centre, in the first tenth of the cohorts:")
    _shares([analysed(k, "centre").verdict.answer for k in range(cohorts // 10)])


def timing(_):
    """Processor seconds of added-value on the colon cohort, with each option in turn."""
    folder = Path(os.environ["PYCLASSIFIABILITY_DATA"]) / "cohorts" / "colon_gse39582"
    stated = {"variables": ["Age", "TNM_stage", "MMR_status", "CIN_status", "Location"]}
    stated |= {"time": "RFS_time", "event": "RFS_event"}
    runs = {"none": {}, "impute": {"missing": "impute"}, "centre": {"centre": "dataset"}}
    runs["strata"] = {"strata": "Location"}
    for number, (name, options) in enumerate([("", {}), *runs.items()]):
        files = folder / "expression.csv.gz", folder / "clinical.csv"
        cohort, start = pc.read_cohort(*files, **stated, **options), time.process_time()
        pc.added_value(cohort, horizon=36, repeats=4 if number else 1, jobs=1)
        if number:  # The first run starts R.
            print(f"{name:14}{len(cohort)} patients {time.process_time() - start:5.1f} s")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "repeating": repeating, "centres": centres, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--cohorts", type=int, default=200)
    args = parser.parse_args()
    warnings.simplefilter("ignore", pc.DataWarning)
    parts[args.part](args.cohorts)
