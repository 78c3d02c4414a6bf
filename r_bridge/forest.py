"""``randomForest`` with its defaults, for a 0/1 outcome. Columns are as in ``logistic``."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r_bridge.session import call


def grow_forest(x: ArrayLike, levels: Sequence[int], y: ArrayLike, seed: int) -> bytes:
    """The serialised forest. Some column must vary, or ``randomForest`` never returns."""
    return cast(bytes, call("grow_forest", seed=seed, x=x, levels=levels, y=y).value)


def forest_votes(forest: bytes, x: ArrayLike, levels: Sequence[int]) -> NDArray[np.float64]:
    """For each row, the share of trees that vote 1."""
    return np.asarray(call("forest_votes", forest=forest, x=x, levels=levels).value)
