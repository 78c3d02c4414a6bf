"""Array types, and the threads and memory that work on arrays takes."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep linear algebra to one thread.

    Threads would change the order of sums, and with it the last digits. And NumPy's and SciPy's
    pools wait for each other, which makes a fit that uses both several times slower.
    """
    with _thread_pools().limit(limits=1):
        yield


def release_freed_memory() -> None:
    """glibc keeps what is freed, where other threads and processes cannot use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
