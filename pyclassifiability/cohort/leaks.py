"""Variables and genes that give the outcome away."""

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.outcomes import EVENT, Outcome
from pyclassifiability.cohort.variables import Variable

_AGREEMENT = 0.95
_SMALLEST_CLASS = 5  # With fewer, chance alone often separates the classes.


def mirrors_outcome(variable: Variable, codes: Floats, outcome: Outcome) -> bool:
    """Whether one variable all but equals the class, the event or the follow-up time."""
    if outcome.time is None:
        return _separates(variable, codes, outcome.poor)
    if _separates(variable, codes, outcome.status == EVENT):
        return True
    if variable.levels is not None or len(codes) < 2 * _SMALLEST_CLASS:
        return False
    ranks = pd.DataFrame({"variable": codes, "time": outcome.time}).corr("spearman")
    return bool(abs(ranks.to_numpy()[0, 1]) >= _AGREEMENT)


def _separates(variable: Variable, codes: Floats, positive: Bools) -> bool:
    """Whether the best cut or split of the levels is near perfect in balanced accuracy."""
    if min(positive.sum(), (~positive).sum()) < _SMALLEST_CLASS:
        return False
    values = np.unique(codes, return_inverse=True)[1]
    weights = np.where(positive, 1 / positive.sum(), -1 / (~positive).sum())
    excess = np.bincount(values, weights)
    youden = np.abs(excess.cumsum()).max() if variable.levels is None else excess[excess > 0].sum()
    return bool((1 + youden) / 2 >= _AGREEMENT)
