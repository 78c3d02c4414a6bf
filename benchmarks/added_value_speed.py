"""``added_value`` with 100 genes, against a plain R loop with one ``coxph`` per gene.

    PYCLASSIFIABILITY_DATA=DIR python -m benchmarks.added_value_speed

The plain loop is timed on a few resamples. It computes no measures or intervals, and ours does.
"""

import argparse
import os

import numpy as np

from benchmarks.timing import time_call
from pyclassifiability import added_value
from tests.added_value.cohorts import real_cohorts
from tests.added_value.plain_loop import plain_fit


def time_ours(cohort, horizon, *, jobs=1, **options):
    """Time a whole cross-validated analysis, final models and tables included.

    The time in R is of this process, so it means something only with ``jobs=1``.
    """
    return time_call(lambda: added_value(cohort, horizon=horizon, jobs=jobs, **options))


def fit_count(result):
    return result.folds.groupby(["repeat", "fold"]).ngroups + 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resamples", type=int, default=2, help="how many the plain loop fits")
    parser.add_argument("--most-genes", type=int, help="let it screen this many, and extrapolate")
    args = parser.parse_args()
    for name, cohort, horizon in real_cohorts(os.environ["PYCLASSIFIABILITY_DATA"]):
        one, two = (time_ours(cohort, horizon, jobs=jobs, n_genes=100) for jobs in (1, 2))
        each = one.seconds / fit_count(one.result)
        fits = [plain_fit(one.result, fold, args.most_genes) for fold in range(args.resamples)]
        plain = np.mean([fit.seconds for fit in fits])
        label = " (extrapolated)" if fits[0].extrapolated else ""
        print(f"{name}, 100 genes: {one.seconds:.1f} s on one core, {two.seconds:.1f} s on two")
        print(f"  each fit: {each:.3f} s, {one.in_r / one.seconds:.0%} of it R's fitting")
        print(f"  plain R: {plain:.1f} s{label}, {plain / each:,.0f}x as long")


if __name__ == "__main__":
    main()
