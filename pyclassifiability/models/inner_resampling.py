"""Resamples inside a training set, for finding errors by other means than leave-one-out."""

from collections.abc import Iterator

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.models.settings import RoutingSwitches
from r_bridge.random import runif


def deal(strata: Bools | Ints, draws: Floats, folds: int) -> Ints:
    """Each patient's fold: sorted by stratum, then by a random draw, they are dealt like cards."""
    assigned = np.empty(len(strata), dtype=np.int64)
    assigned[np.lexsort((draws, strata))] = np.arange(len(strata)) % folds
    return assigned


def inner_training_sets(poor: Bools, switches: RoutingSwitches, seed: int) -> Iterator[Ints]:
    """Stratified resamples, as positions in ``poor``. R draws them, so a script can repeat them."""
    repeats = 1 if switches.errors_from == "k-fold" else switches.error_repeats
    for draws in runif(repeats * len(poor), seed).reshape(repeats, -1):
        if switches.errors_from == "bootstrap":
            classes = np.flatnonzero(~poor), np.flatnonzero(poor)
            yield np.concatenate([rows[(draws[rows] * len(rows)).astype(int)] for rows in classes])
        else:
            assigned = deal(poor, draws, switches.error_folds)
            yield from (np.flatnonzero(assigned != fold) for fold in np.unique(assigned))
