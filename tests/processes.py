"""Waiting for other processes."""

import time
from contextlib import suppress

import psutil


def have_ended(processes, seconds=30):
    """Wait for them to end. An orphan stays a zombie in a container that nothing reaps."""
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
    return True
