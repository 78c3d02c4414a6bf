"""limma's empirical Bayes step, which turns a t statistic into a moderated one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import call


def squeeze_variances(variances: ArrayLike, df: ArrayLike) -> NDArray[np.float64]:
    """``limma::squeezeVar`` on each row, with that row's degrees of freedom. NaN is passed over."""
    return np.asarray(call("squeeze_variances", variances=variances, df=df).value)
