"""Variables and genes that give the outcome away."""

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.outcomes import EVENT, Outcome, TwoClasses
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.errors import InputError

_AGREEMENT = 0.95
_SMALLEST_CLASS = 5  # With fewer, chance alone often separates the classes.


def mirrors_outcome(variable: Variable, codes: Floats, outcome: Outcome) -> bool:
    """Whether one variable all but equals the class, the event or the follow-up time."""
    if isinstance(outcome, TwoClasses):
        return _separates(variable, codes, outcome.poor)
    if _separates(variable, codes, outcome.status == EVENT):
        return True
    if variable.levels is not None or len(codes) < 2 * _SMALLEST_CLASS:
        return False
    ranks = pd.DataFrame({"variable": codes, "time": outcome.time}).corr("spearman")
    return bool(abs(ranks.to_numpy()[0, 1]) >= _AGREEMENT)


def refuse_outcome_among_genes(
    table: Table, columns: list[str], genes: tuple[str, ...], values: Floats
) -> None:
    """One wide file given as both tables would offer the outcome to the models as a gene."""
    folded = [gene.casefold() for gene in genes]
    for name in columns:
        if name.casefold() in folded:
            as_gene = values[:, folded.index(name.casefold())]
            clinical = pd.to_numeric(table.column(name), "coerce").to_numpy(float, na_value=np.nan)
            if np.array_equal(clinical, as_gene, equal_nan=True):
                raise InputError(
                    f"The expression table holds the outcome's column {name!r}, which would be "
                    "used as a gene. Remove every clinical column from it."
                )


def _separates(variable: Variable, codes: Floats, positive: Bools) -> bool:
    """Whether the best cut or split of the levels is near perfect in balanced accuracy."""
    if min(positive.sum(), (~positive).sum()) < _SMALLEST_CLASS:
        return False
    values = np.unique(codes, return_inverse=True)[1]
    weights = np.where(positive, 1 / positive.sum(), -1 / (~positive).sum())
    excess = np.bincount(values, weights)
    youden = np.abs(excess.cumsum()).max() if variable.levels is None else excess[excess > 0].sum()
    return bool((1 + youden) / 2 >= _AGREEMENT)
