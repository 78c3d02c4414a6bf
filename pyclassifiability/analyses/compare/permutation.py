"""Permutation tests: of each model's whole procedure, and of the chosen router."""

from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyclassifiability.analyses.compare.cross_validation import HeldOut
from pyclassifiability.analyses.compare.fold_fits import FoldTask, fit_fold, shuffled_router_gain
from pyclassifiability.arrays import Floats
from pyclassifiability.measures.comparison import error_by_repeat
from pyclassifiability.models.training import Study
from pyclassifiability.resampling.workers import Workers

# Equal statistics must count against significance, whatever their last digits.
_TIE = 1e-9


class PermutationTest(NamedTuple):
    """The observed data count as one permutation, so a p-value is never 0."""

    test: str
    statistic: str
    observed: float
    null_mean: float
    p_value: float


def permutation_tests(
    workers: Workers[Study], study: Study, held_out: HeldOut, permutations: int, repeats: int
) -> pd.DataFrame:
    """One row for each model, and one for the router."""
    tests = model_tests(workers, study, held_out, permutations, repeats)
    if "multistep" in held_out.models:
        tests.append(router_test(workers, study, permutations))
    return pd.DataFrame(tests).assign(permutations=permutations)


def model_tests(
    workers: Workers[Study], study: Study, held_out: HeldOut, permutations: int, repeats: int
) -> list[PermutationTest]:
    """The balanced error of the first ``repeats``, against that of shuffled outcomes."""
    models, folds = held_out.models, held_out.folds.first(repeats)

    def errors(predictions: HeldOut) -> Floats:
        wrong = [predictions.wrong(model, study.poor)[:repeats] for model in models]
        return np.array([error_by_repeat(cells, study.poor).mean() for cells in wrong])

    numbers = range(1, permutations + 1)
    tasks = (FoldTask(models, rows, permutation=n) for n in numbers for rows, _ in folds.distinct)
    fits = workers.map(fit_fold, tasks, "permutations", permutations * len(folds.distinct))
    observed, total, as_good = errors(held_out), np.zeros(len(models)), np.ones(len(models))
    with closing(fits):
        for _ in numbers:
            shuffled = errors(HeldOut.gather(models, folds, islice(fits, len(folds.distinct))))
            total += shuffled
            as_good += shuffled <= observed + _TIE
    columns = zip(models, observed, total / permutations, as_good / (permutations + 1), strict=True)
    return [PermutationTest(model, "balanced_error", *values) for model, *values in columns]


def router_test(workers: Workers[Study], study: Study, permutations: int) -> PermutationTest:
    """The best router's gain in AIC, against the best that shuffled errors give."""
    observed, total, as_large = study.whole().router.aic_gain, 0.0, 1
    for gain in workers.map(shuffled_router_gain, range(1, permutations + 1), "router test"):
        total += gain
        as_large += gain >= observed - _TIE
    p_value = as_large / (permutations + 1)
    return PermutationTest("router", "aic_gain", observed, total / permutations, p_value)
