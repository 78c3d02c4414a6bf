"""Penalised regression by glmnet, and survival forests by ranger.

``x`` is patients x columns. Its first ``clinical`` columns are clinical, and the rest are genes.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import call


@dataclass(frozen=True)
class PenalisedFit:
    """The linear predictor is ``intercept + x @ coefficients``.

    ``hazard`` is the cumulative hazard at each distinct event time for a predictor of 0.
    ``cut_short`` says that glmnet ran out of passes just beyond the penalty that did best.
    """

    coefficients: NDArray[np.float64]
    intercept: float
    hazard: NDArray[np.float64]
    cut_short: bool


def cv_glmnet(
    x: ArrayLike,
    clinical: int,
    status: ArrayLike,
    time: ArrayLike | None,
    *,
    alpha: float,
    folds: ArrayLike,
    penalties: ArrayLike | None,
) -> PenalisedFit:
    """The logistic or Cox fit at ``lambda.min``, with only the genes penalised.

    The columns must be centred and scaled already, and ``folds`` count from 0. Without
    ``penalties``, glmnet takes 30, down to a twentieth of the one that keeps no gene.
    """
    data = {"x": x, "clinical": clinical, "status": status, "time": time}
    reply = call("cv_glmnet", seed=None, **data, alpha=alpha, folds=folds, penalties=penalties)
    intercept, cut_short = float(reply["intercept"][0]), bool(reply["cut_short"][0])
    return PenalisedFit(reply["coefficients"], intercept, reply["hazard"], cut_short)


def tuned_survival_forest(
    x: ArrayLike,
    clinical: int,
    status: ArrayLike,
    time: ArrayLike,
    *,
    times: ArrayLike,
    grid: ArrayLike,
    trial_trees: int,
    trees: int,
    seed: int,
) -> bytes:
    """The serialised forest of the setting whose trial has the best out-of-bag c-index.

    ``grid`` has rows of ``mtry`` and ``min.node.size``. Hazards are kept at ``times`` only.
    """
    data = {"x": x, "clinical": clinical, "status": status, "time": time, "times": times}
    settings = {"grid": grid, "trial_trees": trial_trees, "trees": trees}
    return cast(bytes, call("tuned_survival_forest", seed=seed, **data, **settings).value)


def survival_forest_hazard(forest: bytes, x: ArrayLike, horizon: float) -> NDArray[np.float64]:
    """Each row's cumulative hazard at the horizon, averaged over the trees."""
    return np.asarray(call("survival_forest_hazard", forest=forest, x=x, horizon=horizon).value)
