"""Array types, and handing freed arrays' memory back to the system."""

import ctypes
import platform

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def release_freed_memory() -> None:
    """glibc keeps what is freed, where other threads and processes cannot use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
