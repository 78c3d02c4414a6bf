"""limma's empirical Bayes steps: moderated variances and t tests, with false discovery rates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import call


@dataclass(frozen=True)
class ModeratedTests:
    """``fdr`` is Benjamini and Hochberg's, and ``null_share`` is ``limma::propTrueNull``."""

    t: NDArray[np.float64]
    p: NDArray[np.float64]
    fdr: NDArray[np.float64]
    null_share: float


def moderated_tests(
    effect: ArrayLike, sigma: ArrayLike, unscaled: float, df: int
) -> ModeratedTests:
    """``limma::eBayes`` on least-squares effects, whose errors are ``sigma * unscaled``."""
    reply = call("moderated_tests", effect=effect, sigma=sigma, unscaled=unscaled, df=df)
    return ModeratedTests(reply["t"], reply["p"], reply["fdr"], float(reply["null_share"][0]))


def squeeze_variances(variances: ArrayLike, df: ArrayLike) -> NDArray[np.float64]:
    """``limma::squeezeVar`` on each row, with that row's degrees of freedom. NaN is passed over."""
    return np.asarray(call("squeeze_variances", variances=variances, df=df).value)
