"""``added_value`` against a plain R loop with one ``coxph`` per gene.

    PYCLASSIFIABILITY_DATA=DIR python -m benchmarks.added_value_speed

The plain loop is timed on a few resamples. It computes no measures or intervals, and ours does.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import time_call
from pyclassifiability.analyses.added_value.analysis import added_value
from pyclassifiability.analyses.added_value.options import Options
from pyclassifiability.analyses.added_value.schemes import resamples
from pyclassifiability.analyses.added_value.study import risk_study
from pyclassifiability.cohort.read import read_cohort
from r_bridge.installation import rscript

_SCRIPT = Path(__file__).with_name("added_value_plain.R")


@dataclass(frozen=True)
class PlainFit:
    """One resample by the plain loop: its seconds, and its held-out patients' risks."""

    seconds: float
    extrapolated: bool
    risks: pd.DataFrame


def time_ours(cohort, horizon, *, jobs=1, **options):
    """Time a whole cross-validated analysis, final models and tables included.

    The time in R is of this process, so it means something only with ``jobs=1``.
    """
    return time_call(lambda: added_value(cohort, horizon=horizon, jobs=jobs, **options))


def fit_count(result):
    return result.run["options"]["repeats"] * result.run["options"]["k"] + 1


def plain_fit(result, fold=0, most_genes=None):
    """Redo one fold of a result's first repeat with the plain loop.

    With ``most_genes`` it screens only that many, and its screening time is scaled up to all.
    """
    cohort, options = result.cohort, Options(**result.run["options"])
    study = risk_study(cohort, options)
    resample = resamples(study, options, 1)[fold]
    inner = np.full(len(cohort), np.nan)
    inner[resample.training] = study.scorer.inner_folds(resample.training, resample.seed)
    patients = pd.DataFrame(
        {
            f"v{number}": codes if variable.levels is None else [f"level{c:03.0f}" for c in codes]
            for number, (variable, codes) in enumerate(
                zip(cohort.variables, cohort.codes.T, strict=True)
            )
        }
    ).assign(time=cohort.outcome.time, status=cohort.outcome.status, inner_fold=inner)
    screened = cohort.expression[:, :most_genes]
    settings = {"genes": screened.shape[1], "selected": options.n_genes, "horizon": options.horizon}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        patients.to_csv(folder / "patients.csv", index=False)
        pd.DataFrame([settings]).to_csv(folder / "settings.csv", index=False)
        screened.tofile(folder / "expression.bin")
        subprocess.run([rscript(), "--no-init-file", _SCRIPT], cwd=folder, check=True)
        risks, seconds = pd.read_csv(folder / "risks.csv"), pd.read_csv(folder / "seconds.csv")
    scale = len(cohort.genes) / screened.shape[1]
    risks.index = np.take(cohort.samples, resample.scored)
    return PlainFit(seconds["screening"][0] * scale + seconds["other"][0], scale > 1, risks)


def real_cohorts(data):
    """Each cohort's name, the cohort and its horizon."""

    def read(name, **options):
        folder = Path(data) / "cohorts" / name
        return name, read_cohort(folder / "expression.csv.gz", folder / "clinical.csv", **options)

    variables = ["age", "diameter", "posnodes", "histolgrade", "vasc.invasion", "typesurgery"]
    variables += ["chemotherapy", "hormonaltherapy", "er"]
    yield *read("breast_nki295", variables=variables, time="os_years", event="os_event"), 5
    bladder = read(
        "bladder_gse5479",
        variables=["age", "sex", "clinical_risk"],
        time="pfs_months",
        event="pfs_status",
        event_value=1,
        competing_value=2,
        where="progression_study_set != 'not used'",
        risk_groups="clinical_risk",
    )
    yield *bladder, 60


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resamples", type=int, default=2, help="how many the plain loop fits")
    parser.add_argument("--most-genes", type=int, help="let it screen this many, and extrapolate")
    args = parser.parse_args()
    for name, cohort, horizon in real_cohorts(os.environ["PYCLASSIFIABILITY_DATA"]):
        one, two = (time_ours(cohort, horizon, jobs=jobs) for jobs in (1, 2))
        each = one.seconds / fit_count(one.result)
        fits = [plain_fit(one.result, fold, args.most_genes) for fold in range(args.resamples)]
        plain = np.mean([fit.seconds for fit in fits])
        label = " (extrapolated)" if fits[0].extrapolated else ""
        print(f"{name}, default run: {one.seconds:.1f} s on one core, {two.seconds:.1f} s on two")
        print(f"  each fit: {each:.3f} s, {one.in_r / one.seconds:.0%} of it R's fitting")
        print(f"  plain R: {plain:.1f} s{label}, {plain / each:,.0f}x as long")


if __name__ == "__main__":
    main()
