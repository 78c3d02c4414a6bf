"""Work on a Dask cluster."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pyclassifiability.errors import InputError, WorkerError
from pyclassifiability.resampling.engines import Engine, Job, Pending, run_on_one_thread

try:
    import distributed
except ImportError as error:
    raise InputError("A cluster needs Dask. Install it with: pip install distributed") from error

# Workers may still be in the cluster's queue, so their number says nothing yet.
_CAPACITY = 2048


class _SharedData(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler keeps a plugin, and hands it to workers that join late or are replaced."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared


@contextmanager
def dask_cluster(shared: Any, client: Any) -> Iterator[Engine]:
    """``client`` is a ``distributed.Client``, which stays open, or a scheduler's address."""
    name = f"pyclassifiability-{uuid.uuid4().hex}"
    futures: set[Any] = set()

    def submit(job: Job) -> Pending:
        future = client.submit(_run_in_worker, job, name, pure=False)
        futures.add(future)

        def wait() -> Any:
            answer = future.result()
            futures.remove(future)
            return answer

        return wait

    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_connect(client))
        client.register_plugin(_SharedData(shared), name=name)
        try:
            yield Engine(submit, _CAPACITY)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise WorkerError(
                f"The cluster could not finish a task ({error}). Run again; "
                "any saved work is kept and the run resumes from it."
            ) from error
        finally:
            if client.status == "running":
                client.cancel(list(futures))
                client.unregister_worker_plugin(name)


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error


def _run_in_worker(job: Job, name: str) -> Any:
    return run_on_one_thread(job, distributed.get_worker().plugins[name].shared)
