"""Permutation tests: of each model's whole procedure, and of the chosen router."""

from itertools import islice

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


def permutation_tests(
    workers: Workers[Study], study: Study, held_out: HeldOut, permutations: int, repeats: int
) -> pd.DataFrame:
    """One row for each model and one for the router. The observed data count as a permutation."""
    models, folds = held_out.models, held_out.folds.first(repeats)

    def errors(predictions: HeldOut) -> Floats:
        wrong = [predictions.wrong(model, study.poor)[:repeats] for model in models]
        return np.array([error_by_repeat(cells, study.poor).mean() for cells in wrong])

    numbers = range(1, permutations + 1)
    tasks = (FoldTask(models, rows, permutation=n) for n in numbers for rows in folds.distinct)
    fits = workers.map(fit_fold, tasks, "permutations", permutations * len(folds.distinct))
    observed, total, as_good = errors(held_out), np.zeros(len(models)), np.ones(len(models))
    for _ in numbers:
        shuffled = errors(HeldOut.gather(models, folds, islice(fits, len(folds.distinct))))
        total += shuffled
        as_good += shuffled <= observed + _TIE
    fits.close()
    rows = [
        (model, "balanced_error", *values)
        for model, *values in zip(models, observed, total, as_good, strict=True)
    ]

    if "multistep" in models:
        gain, gain_total, as_large = study.whole().router.aic_gain, 0.0, 1
        for shuffled_gain in workers.map(shuffled_router_gain, numbers, "router test"):
            gain_total += shuffled_gain
            as_large += shuffled_gain >= gain - _TIE
        rows.append(("router", "aic_gain", gain, gain_total, as_large))

    table = pd.DataFrame(rows, columns=["test", "statistic", "observed", "null_mean", "p_value"])
    table["null_mean"] /= permutations
    table["p_value"] /= permutations + 1
    return table.assign(permutations=permutations)
