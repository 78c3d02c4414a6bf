"""Columns that deserve a second look: they give the outcome away, or hold a missing code."""

import re

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.outcomes import EVENT, Outcome
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.cohort.wording import WARNING, counted

_AGREEMENT = 0.95
_SMALLEST_CLASS = 5  # With fewer, chance alone often separates the classes.
_MISSING_CODE = re.compile(r"-?(9+(\.9+)?|99+[78]|888+|777+)|-(88|98)")


def missing_code_warnings(name: str, values: Floats) -> list[str]:
    """Name any number, such as 999 or -99, that looks like a code and lies far from the rest."""
    distinct = np.unique(values[~np.isnan(values)])
    coded = np.array([bool(_MISSING_CODE.fullmatch(f"{x:.15g}")) for x in distinct.tolist()], bool)
    if coded.all():
        return []
    low, high = distinct[~coded][[0, -1]]
    warnings = []
    for code in distinct[coded]:
        # A true 9 or 99 is common in the tail of a count, so it must lie further out.
        reach = (high - low) * (2 if 0 < code < 100 else 0.5)
        if not low - reach <= code <= high + reach or code < 0 <= low:
            warnings.append(
                f"{WARNING}Column {name!r} is {code:g} for "
                f"{counted(int((values == code).sum()), 'patient')}, far from its other values "
                f"({low:g} to {high:g}). If that means missing, empty those cells or give "
                f"--where '`{name}` != {code:g}'."
            )
    return warnings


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
