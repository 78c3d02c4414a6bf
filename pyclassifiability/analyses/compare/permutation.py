"""Permutation tests: of each model's whole procedure, and of the chosen router."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyclassifiability.analyses.risks.estimates import concordances
from pyclassifiability.analyses.study import fates
from pyclassifiability.arrays import Floats
from pyclassifiability.evaluation import HeldOut, Plan, evaluate_shuffled
from pyclassifiability.learners.routing import MultiStep, fit_router
from pyclassifiability.measures.comparison import error_by_repeat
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
    workers: Workers[Plan], held_out: HeldOut, permutations: int, repeats: int
) -> pd.DataFrame:
    """Return one row for each model, and one for the router."""
    tests = model_tests(workers, held_out, permutations, repeats)
    if "multistep" in held_out.models:
        tests.append(router_test(workers, permutations))
    return pd.DataFrame(tests).assign(permutations=permutations)


def model_tests(
    workers: Workers[Plan], held_out: HeldOut, permutations: int, repeats: int
) -> list[PermutationTest]:
    """Set the first ``repeats``' balanced error, or c-index, against that of shuffled outcomes."""
    study, models = workers.shared.study, held_out.models
    poor, timed = study.outcome.poor, study.outcome.time is not None
    name, worse = ("c_index", -1) if timed else ("balanced_error", 1)

    def statistic(run: HeldOut) -> Floats:
        if timed:
            return np.asarray(concordances(run, study, draws=0)[:repeats, :, 0].mean(axis=0))
        return np.array(
            [error_by_repeat(run.wrong(m, poor)[:repeats], poor).mean() for m in models]
        )

    runs = evaluate_shuffled(workers, models, held_out.splits.first(repeats), permutations)
    observed, shuffled = statistic(held_out), np.array([statistic(run) for run in runs])
    p_values = (1 + np.sum(worse * (shuffled - observed) <= _TIE, axis=0)) / (permutations + 1)
    columns = zip(models, observed, shuffled.mean(axis=0), p_values, strict=True)
    return [PermutationTest(model, name, *values) for model, *values in columns]


def router_test(workers: Workers[Plan], permutations: int) -> PermutationTest:
    """Set the best router's gain in AIC against the best that shuffled errors give."""
    observed = _router_gain(workers.shared, 0)
    gains = np.array(list(workers.map(_router_gain, range(1, permutations + 1), "router test")))
    p_value = (1 + int(np.sum(gains >= observed - _TIE))) / (permutations + 1)
    return PermutationTest("router", "aic_gain", observed, float(gains.mean()), p_value)


def _router_gain(plan: Plan, permutation: int) -> float:
    """Above 0, the errors are shuffled first.

    They are shuffled within each class or fate: otherwise any prognostic variable would pass for a
    router whenever the gene classifier favours one class.
    """
    whole, multistep = plan.study.whole(), plan.learners["multistep"]
    assert isinstance(multistep, MultiStep)
    losses = multistep.losses(whole).copy()
    generator = np.random.default_rng([plan.study.seed, permutation])
    blocks, centres = fates(plan.study), plan.study.centres
    blocks = blocks if centres is None else blocks * (centres.max() + 1) + centres
    for block in np.unique(blocks)[::-1] if permutation else ():
        losses[blocks == block] = generator.permutation(losses[blocks == block])
    return fit_router(whole.clinical, losses).aic_gain
