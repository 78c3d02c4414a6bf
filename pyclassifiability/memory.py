"""Handing freed memory back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc keeps what is freed, where other threads and processes cannot use it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
