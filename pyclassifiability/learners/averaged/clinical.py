"""The clinical variables of a training set, as smooth columns and as groups."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtr, ndtri

from pyclassifiability.arrays import Floats
from pyclassifiability.learners.design import (
    FACTOR_RELATIONS,
    NUMBER_RELATIONS,
    Design,
    Group,
    Term,
)

# Scales of the priors, in log hazard per standard deviation.
SLOPE, _CURVATURE = 0.2, 0.06
_MOST_KNOTS = 7
_PRIOR_ON_SPLITS, _SMALLEST_GROUP = 0.2, 8


@dataclass(frozen=True, eq=False)
class Smooth:
    """One variable's columns, tabulated at its levels or knots, and their priors' scales.

    ``table`` is levels or knots x columns, and ``columns`` is patients x columns.
    """

    term: Term
    table: Floats
    scales: list[float]
    columns: Floats

    @classmethod
    def of(cls, term: Term, values: Floats) -> "Smooth":
        knots, counts = np.unique(values, return_counts=True)
        shares, scales = counts / len(values), [SLOPE]
        # Indicators are not standardised, so that a rare level is shrunk more than a common one.
        if len(knots) == 2:
            table = 2 * (np.array([[0.0], [1.0]]) - shares[1])
        elif term.levels:
            table, scales = np.sqrt(2) * (np.eye(len(knots)) - shares), [SLOPE] * len(knots)
        else:
            # Normal scores leave age nearly as it is, and act as a logarithm on sizes and counts.
            scores = ndtri(shares.cumsum() - shares / 2)
            if len(knots) > _MOST_KNOTS + 1:
                kept = np.searchsorted(shares.cumsum(), ndtr(np.linspace(-2.3, 2.3, _MOST_KNOTS)))
                kept = np.unique(kept) if kept[0] < kept[-1] else np.array([0, len(knots) - 1])
                knots, scores = knots[kept], scores[kept]
            table = np.column_stack([scores, scores**2])[:, : len(knots) - 1]
            columns = _interpolated(values, knots, table)
            centre = columns.mean(axis=0)
            triangle = np.linalg.qr((columns - centre) / np.sqrt(len(values)), mode="r")
            table = (table - centre) @ np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
            scales = [SLOPE, _CURVATURE][: table.shape[1]]
        if not term.levels:
            term = replace(term, form="piecewise", knots=tuple(knots.tolist()))
        return cls(term, table, scales, _interpolated(values, knots, table))


def candidate_groups(clinical: Design) -> dict[Group, float]:
    """Return the groups that the genes might be confined to, and each one's log prior odds.

    They are both sides of each level, and of each number's most even cut.
    """
    by_variable = []
    for term, values in zip(clinical.terms, clinical.values, strict=True):
        assert isinstance(term.source, int)
        distinct, counts = np.unique(values, return_counts=True)
        cuts = distinct[1:] if len(distinct) == 2 else distinct
        if not term.levels:
            below = np.abs(counts.cumsum()[:-1] - len(values) / 2).argmin()
            cuts = distinct[below : below + 2].mean(keepdims=True)
        sides = FACTOR_RELATIONS if term.levels else NUMBER_RELATIONS
        groups = [Group(term.source, side, cut) for cut in cuts.tolist() for side in sides]
        sizes = [group.holds(values).sum() for group in groups]
        limit = len(values) - _SMALLEST_GROUP
        by_variable.append(
            [g for g, n in zip(groups, sizes, strict=True) if _SMALLEST_GROUP <= n <= limit]
        )
    odds = _PRIOR_ON_SPLITS / (1 - _PRIOR_ON_SPLITS) / max(1, sum(map(bool, by_variable)))
    return {group: float(np.log(odds / len(groups))) for groups in by_variable for group in groups}


def _interpolated(values: Floats, knots: Floats, table: Floats) -> Floats:
    return np.column_stack([np.interp(values, knots, column) for column in table.T])
