"""Many small logistic regressions with normal priors, and their evidence, fitted at once."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.models.patients import expit

_MOST_STEPS, _CONVERGED = 25, 1e-3
# Cells of working memory for one batch of groups.
_BATCH = 2**20


@dataclass(frozen=True)
class Family:
    """Models of equal width: each one's feature columns, and their prior means and SDs."""

    columns: Ints
    mean: Floats
    sd: Floats


@dataclass(frozen=True)
class Fits:
    """Groups by models (by features, with 0 for those that a model leaves out)."""

    coefficients: Floats
    log_evidence: Floats


def fit_family(family: Family, features: Floats, poor: Bools, weights: Floats) -> Fits:
    """Fit each model to each group, which is a row of patients' weights."""
    design = np.ascontiguousarray(features.T[family.columns])
    step = max(1, _BATCH // design.size)
    batches = [
        _posterior(family, design, poor, weights[start : start + step, None])
        for start in range(0, len(weights), step)
    ]
    modes, log_evidence = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    coefficients = np.zeros((*log_evidence.shape, features.shape[1]))
    np.put_along_axis(coefficients, family.columns[None], modes, axis=2)
    return Fits(coefficients, log_evidence)


def _posterior(
    family: Family, design: Floats, poor: Bools, weights: Floats
) -> tuple[Floats, Floats]:
    """The mode by Newton's method, and Laplace's approximation to the marginal likelihood."""
    precision, transposed = family.sd**-2, design.swapaxes(1, 2)
    mode = np.zeros((len(weights), *family.columns.shape))
    log_odds = np.zeros((len(weights), len(design), len(poor)))
    for _ in range(_MOST_STEPS):
        fitted = expit(log_odds)
        spread = weights * fitted * (1 - fitted)
        curvature = (design * spread[:, :, None]) @ transposed + np.diag(precision)
        gradient = (design @ (weights * (poor - fitted))[..., None])[..., 0]
        gradient -= precision * (mode - family.mean)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        mode += step
        log_odds = (mode[:, :, None] @ design)[:, :, 0]
        if np.abs(step).max() < _CONVERGED:
            break
    loss = (weights * np.logaddexp(0, np.where(poor, -log_odds, log_odds))).sum(axis=2)
    penalty = (precision * (mode - family.mean) ** 2).sum(axis=2) / 2
    occam = (np.linalg.slogdet(curvature)[1] - np.log(precision).sum()) / 2
    return mode, -(loss + penalty + occam)
