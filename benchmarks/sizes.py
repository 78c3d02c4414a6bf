"""Every feature through every interface, varying one size at a time, beside plain R.

python -m benchmarks.sizes [SIZE ...]

Plain R is timed on a few fits and extrapolated to the job's. "in R" is the share of the function's
time, on one core, inside R's own fitting functions: the floor.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import pyclassifiability as pc
from benchmarks import timing
from benchmarks.added_value_speed import fit_count, plain_fit, time_ours
from benchmarks.cohorts import OUTCOMES, flags, tables, write
from benchmarks.timing import time_call, time_command
from pyclassifiability.analyses.compare.design import choose_folds
from pyclassifiability.analyses.study import study_of
from pyclassifiability.models.settings import PAPER_MODELS, Settings

# Patients, genes and variables; then repeats of compare and of added-value.
SIZES = {
    "base": ((50, 2000, 5), 100, 10),
    "500-patients": ((500, 2000, 5), 10, 5),
    "5000-patients": ((5000, 2000, 5), 1, 1),
    "55000-genes": ((50, 55_000, 5), 100, 10),
    # Fifty patients are too few to fit a risk model of 30 variables.
    "30-variables": ((500, 2000, 30), 1, 2),
}
HORIZON = 3


class Case:
    """One size's cohort, as frames and as files."""

    def __init__(self, folder, shape):
        self.folder = folder
        *self.frames, self.variables = tables(*shape)
        self.files = write(folder / "training", *self.frames)
        self.new_files = write(folder / "new", *tables(*shape, seed=1)[:2])

    def cohort(self, outcome):
        return pc.Cohort(*self.frames, variables=self.variables, **OUTCOMES[outcome])

    def flags(self, outcome, **options):
        return flags({"variables": self.variables, **OUTCOMES[outcome], **options})


def plain_fold(study, cohort, folds, models):
    if len(cohort) <= 500:
        count = 3 if len(cohort) < 100 else 1
        return timing.plain_seconds_per_fold(study, cohort.genes, folds, models, count)
    # The inner leave-one-out of the whole training set alone, so an underestimate.
    training = folds.assignment[0] != 1
    step = timing.plain_seconds_per_inner_fit(cohort.expression[training], study.poor[training])
    return step * training.sum()


def compare_rows(case, repeats):
    cohort = case.cohort("two classes")
    study = study_of(cohort, Settings(), seed=1)
    folds = choose_folds(study, given=None, scheme=None, k=None, repeats=repeats)
    fits = len(list(folds))
    options = {"models": list(PAPER_MODELS), "repeats": repeats}
    call = time_call(lambda: pc.compare(cohort, jobs=1, **options))
    arguments = case.flags("two classes", out=case.folder / "compare", jobs=2, **options)
    command = time_command("compare", *case.files, *arguments)
    yield row("compare", fits, plain_fold(study, cohort, folds, PAPER_MODELS), call, command)

    (X, y), split = pc.features_and_outcome(cohort), PredefinedSplit(folds.assignment[0])
    estimator = pc.MultiStepClassifier(variables=case.variables)
    call = time_call(lambda: cross_val_predict(estimator, X, y, cv=split))
    plain = plain_fold(study, cohort, folds, ["multistep"])
    yield row("multi-step estimator", split.get_n_splits(), plain, call)


def added_value_rows(case, repeats):
    for outcome in ("survival", "competing"):
        call = time_ours(case.cohort(outcome), HORIZON, repeats=repeats)
        out, (expression, clinical) = case.folder / outcome, case.files
        options = {"horizon": HORIZON, "repeats": repeats, "jobs": 2, "out": out}
        arguments = case.flags(outcome, expression=expression, **options)
        command = time_command("added-value", clinical, *arguments)
        plain = plain_fit(call.result, most_genes=100).seconds
        yield row(f"added-value, {outcome}", fit_count(call.result), plain, call, command)


def row(feature, fits, plain_fit_seconds, call, command=None):
    plain, command_seconds = fits * plain_fit_seconds, command.seconds if command else np.nan
    return {
        "feature": feature,
        "fits": fits,
        "plain R s": plain,
        "function s": call.seconds,
        "function x": plain / call.seconds,
        "floor s": call.in_r,
        "in R %": 100 * call.in_r / call.seconds,
        "command s": command_seconds,
        "command x": plain / command_seconds,
    }


def other_features(case):
    """Seconds for the function, files read included, and for the command."""
    model, (expression, clinical) = case.folder / "model.json", case.new_files
    options, new = case.flags("two classes"), [clinical, "--expression", expression]

    def read():
        return pc.read_cohort(*case.files, variables=case.variables, outcome="poor")

    features = {
        "describe": (read, [case.files[1], "--expression", case.files[0], *options]),
        "fit": (lambda: pc.fit(read()).save(model), [*case.files, *options, "--out", model]),
        "predict": (
            lambda: pc.load_model(model).predict(clinical, expression),
            [model, *new, "--out", case.folder / "predictions.csv"],
        ),
        "validate": (
            lambda: pc.validate(pc.load_model(model), clinical, expression),
            [model, *new, "--out", case.folder / "validate"],
        ),
        "export": (
            lambda: pc.export(case.folder / "compare", case.folder / "export"),
            [case.folder / "compare", "--out", case.folder / "export"],
        ),
    }
    return {
        name: f"{time_call(call).seconds:.2f} / {time_command(name, *arguments).seconds:.1f}"
        for name, (call, arguments) in features.items()
    }


if __name__ == "__main__":
    print(timing.machine())
    warnings.simplefilter("ignore", pc.DataWarning)
    for size in sys.argv[1:] or SIZES:
        shape, compare_repeats, added_value_repeats = SIZES[size]
        with tempfile.TemporaryDirectory() as name:
            case = Case(Path(name), shape)
            rows = [
                *compare_rows(case, compare_repeats),
                *added_value_rows(case, added_value_repeats),
            ]
            print(f"\n{size} {shape}\n{pd.DataFrame(rows).round(1).to_string(index=False)}")
            print("function / command, s:", other_features(case), flush=True)
