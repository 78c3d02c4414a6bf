"""R's random numbers, for draws that an R script must be able to repeat."""

import numpy as np
from numpy.typing import NDArray

from r_bridge.session import call


def runif(count: int, seed: int) -> NDArray[np.float64]:
    """What ``set.seed(seed); runif(count)`` gives."""
    return np.asarray(call("uniform_draws", seed=seed, count=count).value)
