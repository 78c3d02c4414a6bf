"""Work for the tests' workers, which import it."""

import os
import signal
from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Floats


def add(shared, task) -> int:
    return shared["offset"] + task


def subtract(shared, task) -> int:
    return shared["offset"] - task


@dataclass
class Rich:
    values: Floats
    scores: dict[tuple[str, str], Floats] | None
    counts: dict[tuple[str, str], int]
    failures: list[tuple[int, str]]
    gain: float


def rich(shared, task) -> Rich:
    shared["log"].touch()
    values = np.array([[np.nan, np.inf], [0.1, task]]).T
    scores = {("auc", "genes"): values[:0]} if task else None
    return Rich(values, scores, {("a", "b"): 2}, [(np.int64(1), "é")], np.float64(0.1))


def matrix_is_mapped(shared, task):
    return [(matrix.flags.writeable, matrix.sum()) for matrix in shared]


def process_id(shared, task):
    return os.getpid()


def add_or_die(shared, task) -> int:
    """Kill this worker at task 30, if the fuse file is still there."""
    if task == 30 and shared["fuse"].exists():
        shared["fuse"].unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    with shared["log"].open("a") as log:
        print(task, file=log)
    return add(shared, task)
