"""Bias, coverage and verdicts of ``added_value``, against the truth from a large fresh sample.

    python -m benchmarks.added_value_simulation [--jobs N] [--scale 0.1]

The truth is how each cohort's own final models do on fresh patients.
"""

import argparse
import functools
import itertools
import warnings
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from pyclassifiability.analyses.added_value.options import DEFAULT_REPEATS
from pyclassifiability.models.patients import Patients

from pyclassifiability.analyses.added_value.analysis import added_value
from pyclassifiability.errors import DataWarning
from pyclassifiability.measures.accuracy import brier_of
from pyclassifiability.measures.calibration import observed_expected_of, slope_of
from pyclassifiability.measures.discrimination import Pairs, SortedScores
from pyclassifiability.measures.sample import Sample
from tests.added_value.cohorts import HORIZON, OUTCOMES, simulated_cohort

GENES, SELECTED = 200, 20
FRESH_PATIENTS = 10_000
FIRST_SEED = 7_000_001  # The intervals' widths were set on cohorts with other seeds.
REPEATS = {"cv": 4, "split": 1, "bootstrap": 25}


class Setting(NamedTuple):
    outcome: str
    marker: str
    signal: str
    validation: str
    repeats: int
    patients: int
    cohorts: int


def settings():
    for outcome, signal in itertools.product(OUTCOMES, ("noise", "redundant", "planted")):
        yield Setting(outcome, "genes", signal, "cv", REPEATS["cv"], 50, 200)
        yield Setting(outcome, "genes", signal, "cv", REPEATS["cv"], 150, 100)
    # More repeats narrow the intervals, so the default number is tried too.
    for signal in "noise", "planted":
        yield Setting("two classes", "genes", signal, "cv", DEFAULT_REPEATS["cv"], 50, 200)
        yield Setting("time to event", "genes", signal, "cv", DEFAULT_REPEATS["cv"], 150, 100)
    others = [("genes", "split"), ("genes", "bootstrap")]
    others += [("column", validation) for validation in REPEATS]
    for (marker, validation), outcome in itertools.product(others, OUTCOMES):
        for signal in "noise", "planted":
            yield Setting(outcome, marker, signal, validation, REPEATS[validation], 150, 34)


def draw(outcome, marker, signal, patients, seed):
    genes = GENES if marker == "genes" else 0
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return simulated_cohort(outcome, signal, patients=patients, genes=genes, seed=seed)


@functools.lru_cache(maxsize=1)
def fresh_patients(outcome, marker, signal):
    cohort = draw(outcome, marker, signal, FRESH_PATIENTS, seed=0)
    patients = Patients(cohort.codes, cohort.expression)
    if marker == "column":
        patients = patients.with_variable(cohort.marker)
    follow_up = cohort.outcome
    # Pairing each patient with 249 others is as good as pairing them with all, and far quicker.
    blocks = np.arange(FRESH_PATIENTS) // 250
    weights = np.ones((FRESH_PATIENTS, 1))
    return patients, Sample(follow_up.status, follow_up.time, HORIZON, weights, blocks)


def truths(model, patients, sample):
    inputs, found = model.with_marker(patients), {}
    deciding = "c_index" if model.outcome == "time to event" else "auc"
    for name in "clinical", "combined":
        predictor = model.regressions[name].predictor(inputs)
        risk = model.regressions[name].risk(predictor, model.horizon)
        if deciding == "auc":
            found[deciding, name] = SortedScores(sample, predictor).auc(
                sample.cases, sample.controls
            )
        else:
            found[deciding, name] = Pairs(sample, predictor).harrell()
        found["brier", name] = brier_of(sample, risk)
    for measure in deciding, "brier":
        found[measure, "gain"] = found[measure, "combined"] - found[measure, "clinical"]
    found["calibration_slope", "combined"] = slope_of(sample, predictor)
    found["observed_expected", "combined"] = observed_expected_of(sample, risk)
    return {key: float(value[0]) for key, value in found.items()}


def one_cohort(setting, seed):
    result = added_value(
        draw(*setting[:3], setting.patients, seed),
        horizon=None if setting.outcome == "two classes" else HORIZON,
        validation=setting.validation,
        repeats=setting.repeats,
        n_genes=SELECTED,
        seed=seed,
        jobs=1,
    )
    truth = pd.Series(truths(result.model, *fresh_patients(*setting[:3])), name="truth")
    rows = result.measures.join(truth, on=["measure", "model"], how="inner")
    rows["measure"] = rows["measure"].replace(result.verdict.measure, "deciding")
    return rows.assign(**setting._asdict(), seed=seed, answer=result.verdict.answer)


def summarise(rows, by):
    rows = rows.assign(
        bias=rows["validated"] - rows["truth"],
        covered=rows["truth"].between(rows["lower"], rows["upper"]),
    )

    def mean(column, measure, model):
        chosen = rows[(rows["measure"] == measure) & (rows["model"] == model)]
        return chosen.groupby(by, sort=False)[column].mean()

    rows["adds"], rows["few"] = rows["answer"] == "adds value", rows["answer"] == "too few events"
    table = {"true gain": mean("truth", "deciding", "gain").round(3)}
    for model in "combined", "gain":
        table[f"bias: {model}"] = mean("bias", "deciding", model).round(3)
    shares = {
        "covers: clinical": ("covered", "deciding", "clinical"),
        "covers: combined": ("covered", "deciding", "combined"),
        "covers: gain": ("covered", "deciding", "gain"),
        "covers: Brier": ("covered", "brier", "combined"),
        "covers: Brier gain": ("covered", "brier", "gain"),
        "covers: slope": ("covered", "calibration_slope", "combined"),
        "covers: O/E": ("covered", "observed_expected", "combined"),
        "adds value": ("adds", "deciding", "gain"),
        "too few": ("few", "deciding", "gain"),
    }
    table |= {name: mean(*which).map("{:.1%}".format) for name, which in shares.items()}
    return pd.DataFrame(table).reset_index()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of cohorts")
    parser.add_argument("--out", help="a CSV file for every cohort's estimates and truths")
    args = parser.parse_args()
    cohorts = [s for s in settings() for _ in range(int(np.ceil(s.cohorts * args.scale)))]
    seeded = enumerate(cohorts, FIRST_SEED)
    work = (joblib.delayed(one_cohort)(setting, seed) for seed, setting in seeded)
    rows = pd.concat(joblib.Parallel(args.jobs)(work), ignore_index=True)
    if args.out:
        rows.to_csv(args.out, index=False)
    default = (rows["marker"] == "genes") & (rows["validation"] == "cv")
    print(
        summarise(rows[default], ["outcome", "signal", "patients", "repeats"]).to_string(
            index=False
        )
    )
    schemes = rows[(rows["patients"] == 150) & (rows["repeats"] == rows["validation"].map(REPEATS))]
    print(summarise(schemes, ["marker", "validation", "signal"]).to_string(index=False))
    each = summarise(schemes, ["marker", "validation", "signal", "outcome"])
    print("Largest bias for one kind of outcome:", each.filter(like="bias").abs().max().max())


if __name__ == "__main__":
    main()
