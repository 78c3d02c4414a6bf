"""Work in this process, or in spawned ones on this machine."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import joblib
from joblib.externals import loky
from threadpoolctl import ThreadpoolController

from pyclassifiability.errors import WorkerError
from pyclassifiability.memory import release_freed_memory

Job = Callable[[Any], Any]
Pending = Callable[[], Any]

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


@dataclass(frozen=True)
class Engine:
    """``submit`` starts a job on the shared data and returns the call that waits for its answer.

    ``capacity`` is how many jobs to keep under way.
    """

    submit: Callable[[Job], Pending]
    capacity: int


def run_on_one_thread(job: Job, shared: Any) -> Any:
    """Threads would change the order of sums, and with it the last digits."""
    with _thread_pools().limit(limits=1):
        return job(shared)


@contextmanager
def this_process(shared: Any) -> Iterator[Engine]:
    yield Engine(lambda job: partial(run_on_one_thread, job, shared), capacity=1)


@contextmanager
def local_pool(shared: Any, jobs: int) -> Iterator[Engine]:
    """Workers map the shared arrays from one private file, and are killed on the way out."""
    with tempfile.TemporaryDirectory(prefix="pyclassifiability-") as folder:
        path = Path(folder) / "shared"
        joblib.dump(shared, path)
        release_freed_memory()
        # A killed R leaves its temporary folder behind, so that goes inside ours.
        environment = _WORKER_ENVIRONMENT | {"TMPDIR": folder}
        pool = loky.ProcessPoolExecutor(
            jobs, initializer=_serve, initargs=(os.getpid(), folder), env=environment
        )
        others, ours = set(multiprocessing.active_children()), set()
        try:
            resource_tracker.ensure_running()
            with _interrupts_held():
                pool.submit(int)
                ours = set(multiprocessing.active_children()) - others
            yield Engine(lambda job: pool.submit(_run_in_worker, job, path).result, 4 * jobs)
        except loky.BrokenProcessPool as error:
            raise WorkerError(
                "A worker process died, most often for lack of memory. Run again, "
                "perhaps with fewer jobs; any saved work is kept and the run resumes from it."
            ) from error
        except BaseException:
            # With jobs still queued, loky's own way of killing workers crashes its manager thread.
            for worker in ours:
                worker.terminate()
            raise
        else:
            pool.shutdown(kill_workers=True)
        finally:
            pool.shutdown()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started here inherit a blocked SIGINT, so Ctrl-C reaches the parent alone."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _serve(parent: int, folder: str) -> None:
    """Leave neither a worker nor patients' data behind if the parent is killed."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky would take the mapped matrix for a leak, and replace the worker.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    threading.Thread(target=follow_parent, daemon=True).start()


def _run_in_worker(job: Job, path: Path) -> Any:
    return job(_mapped(path))


@cache
def _mapped(path: Path) -> Any:
    return joblib.load(path, mmap_mode="r")


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
