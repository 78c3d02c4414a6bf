"""Work for the tests' workers, which import it."""

import os
import signal


def add(shared, task):
    return shared["offset"] + task


def process_id(shared, task):
    return os.getpid()


def add_or_die(shared, task):
    """Kill this worker at task 30, if the fuse file is still there."""
    if task == 30 and shared["fuse"].exists():
        shared["fuse"].unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    with shared["log"].open("a") as log:
        print(task, file=log)
    return add(shared, task)
