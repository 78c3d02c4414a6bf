"""Locks and temporary folders that end with their process, however it is killed."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import filelock

from pyclassifiability.errors import InputError

_IN_USE = ".in-use"
# Reading ends when our end of the pipe closes, which the system sees to if we are killed.
# A cluster's scheduler sends SIGTERM to every process of a job, so the watcher ignores that.
_WATCHER = """
import signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
import shutil
sys.stdin.buffer.read()
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def held(subject: Path, lock_file: Path) -> Iterator[None]:
    """Keep other runs from ``subject``, or refuse if another run has it.

    The lock's folder is made if need be, and removed again if nothing was put in it.
    """
    made = list(takewhile(lambda folder: not folder.exists(), lock_file.parents))
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = _lock(lock_file)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another run is using {subject}. Wait for it to end, or write somewhere else."
        ) from None
    except OSError:
        # Many clusters' file systems have no locks. A marker file in their place would outlive
        # a killed run and block the next, so the run goes on unguarded.
        pass
    try:
        yield
    finally:
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


@contextmanager
def scratch_folder(
    parent: Path | None = None, prefix: str = "pyclassifiability-"
) -> Iterator[Path]:
    """Make a private folder for patients' data, by default among the system's temporary files.

    If this process is killed, a watcher outside its process group removes the folder. If the
    watcher dies too, as in a power cut, the next folder made in the same place does so.
    """
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    for other in parent.glob(f"{prefix}*"):
        if in_use(other) is False:
            shutil.rmtree(other, ignore_errors=True)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHER, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        stack.enter_context(watcher)
        stack.callback(watcher.kill)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(OSError):
            stack.enter_context(_lock(folder / _IN_USE, timeout=5))
        yield folder


def in_use(folder: Path) -> bool | None:
    """Tell whether a scratch folder's process is alive, or return None if no lock can say."""
    try:
        if not (folder / _IN_USE).exists():
            return None
        with _lock(folder / _IN_USE):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return None


def _lock(path: Path, timeout: float = 0) -> filelock.BaseFileLock:
    return filelock.FileLock(path, timeout=timeout, fallback_to_soft=False)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written to nor made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to. Choose another.")
