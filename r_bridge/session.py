"""The one embedded R: started at first use, and called under a lock.

Every number crosses as float64, and is copied.
"""

import functools
import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from r_bridge import RStoppedError, RUnavailableError
from r_bridge.installation import missing_package, r_home

_LOCK = threading.RLock()
_START_OPTIONS = (
    "rpy2",
    "--quiet",
    "--no-save",
    "--no-restore",
    "--no-init-file",
    "--no-site-file",
    # Fitting makes many short-lived objects; with R's small default heap it mostly collects them.
    "--min-nsize=1500k",
)
# Below the stats namespace, our functions find R's own before any of the user's globals.
_LOAD_SOURCES = """function(files) {
  private <- new.env(parent = asNamespace("stats"))
  for (file in files) sys.source(file, private, keep.source = FALSE)
  private$guarded_call
}"""
# Those versions free Python's objects without taking its lock, which rpy2 has let go of.
_OLD_RETICULATE = """isNamespaceLoaded("reticulate") &&
  package_version(getNamespaceVersion("reticulate")) < "1.39"
"""


@dataclass(frozen=True)
class Reply:
    """What an R function returned, as NumPy arrays, and the distinct warnings that it gave."""

    value: Any
    warnings: tuple[str, ...]

    def __getitem__(self, name: str) -> Any:
        return self.value[name]


def call(function: str, /, *, seed: int | None = None, **arguments: object) -> Reply:
    """Call a function from the files in ``R/``, seeded if asked.

    R's options and random state are afterwards as they were before.
    """
    with _LOCK:
        guarded_call = _start()
        with _deferred_interrupt():
            answer = _exchange(guarded_call, function, seed, arguments)
    if isinstance(answer, list):
        return Reply(answer[0], tuple(answer[1]))
    if "interrupted" in answer:
        raise KeyboardInterrupt
    if answer["missing_package"]:
        raise missing_package(answer["missing_package"][0])
    raise RStoppedError(f"R stopped in {function}: {answer['error'][0]}")


def versions() -> dict[str, str]:
    """The versions of R and of those R packages of ours that are installed."""
    return {name: version[0] for name, version in call("versions").value.items()}


def fitting_seconds() -> float:
    """The time that this process has spent inside R's own fitting functions."""
    return float(call("fitting_seconds").value[0])


def runif(count: int, seed: int) -> NDArray[np.float64]:
    """What ``set.seed(seed); runif(count)`` gives."""
    return np.asarray(call("uniform_draws", seed=seed, count=count).value)


def collect_garbage() -> None:
    """Free what earlier calls left in R's heap. It takes some tens of milliseconds."""
    call("collect_garbage")


def _exchange(guarded: Any, function: str, seed: int | None, arguments: dict[str, object]) -> Any:
    """Every R object dies with this frame, and so is released while the lock is still held."""
    named = {name: to_r(value) for name, value in arguments.items()}
    return from_r(guarded(function, to_r(seed), **named))


@functools.cache
def _start() -> Any:
    os.environ["R_HOME"] = str(r_home())
    # rpy2 announces each thing that it tries; a real failure raises.
    logging.getLogger("rpy2.rinterface_lib.openrlib").setLevel(logging.CRITICAL)
    try:
        with _quiet_start():
            from rpy2 import rinterface
            from rpy2.rinterface_lib import embedded

            if not embedded.isinitialized():
                embedded.set_initoptions(_START_OPTIONS)
                rinterface.initr(interactive=False)
    except (ImportError, OSError) as error:
        raise RUnavailableError(
            f"rpy2 cannot load the R in {os.environ['R_HOME']} ({error}). Rebuild it with:\n"
            "  pip install --force-reinstall --no-cache-dir --no-binary rpy2-rinterface "
            "'rpy2-rinterface<3.6.6'"
        ) from error
    if from_r(rinterface.evalr(_OLD_RETICULATE, envir=rinterface.baseenv))[0]:
        raise RUnavailableError(
            "reticulate before 1.39 can crash when Python calls back into R. Upgrade it with:\n"
            '  install.packages("reticulate")'
        )
    sources = sorted(str(path) for path in (Path(__file__).parent / "R").glob("*.R"))
    return rinterface.evalr(_LOAD_SOURCES, envir=rinterface.baseenv)(to_r(sources))


@contextmanager
def _quiet_start() -> Iterator[None]:
    """Undo rpy2's side effects: it runs an Rscript, which reads .Rprofile, and takes SIGINT."""
    profile, handler = os.environ.get("R_PROFILE_USER"), signal.getsignal(signal.SIGINT)
    os.environ["R_PROFILE_USER"] = os.devnull
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        del os.environ["R_PROFILE_USER"]
        if profile is not None:
            os.environ["R_PROFILE_USER"] = profile
        if handler is not None and _on_main_thread():
            signal.signal(signal.SIGINT, handler)


@contextmanager
def _deferred_interrupt() -> Iterator[None]:
    """Pass Ctrl-C on to R and raise it afterwards: raised in rpy2's callbacks, it is lost."""
    if not _on_main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    from rpy2.rinterface_lib.openrlib import rlib

    interrupted = False

    def interrupt_r(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        rlib.R_interrupts_pending = 1

    signal.signal(signal.SIGINT, interrupt_r)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted:
            rlib.R_interrupts_pending = 0
            raise KeyboardInterrupt


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def to_r(value: object) -> Any:
    """Arrays and numbers as doubles, text as character, bytes as raw, a bool as logical."""
    from rpy2 import rinterface

    if value is None:
        return rinterface.NULL
    if isinstance(value, bool | str):
        return value
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, bytes):
        return rinterface.ByteSexpVector.from_memoryview(memoryview(value))
    if isinstance(value, list | tuple) and value and isinstance(value[0], str):
        return rinterface.StrSexpVector(value)
    array = np.asarray(value, dtype=np.float64)
    vector = rinterface.FloatSexpVector.from_memoryview(array.ravel(order="F").data)
    if array.ndim > 1:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(array.shape))
    return vector


def from_r(value: Any) -> Any:
    """Lists as dicts or lists, character as a list, raw as bytes, and the rest as float64."""
    from rpy2 import rinterface
    from rpy2.rinterface_lib import openrlib

    if isinstance(value, type(rinterface.NULL)):
        return None
    if isinstance(value, rinterface.ListSexpVector):
        items = [from_r(item) for item in value]
        if "names" not in list(value.list_attrs()):
            return items
        return dict(zip(value.do_slot("names"), items, strict=True))
    if isinstance(value, rinterface.StrSexpVector):
        return [None if text is rinterface.NA_Character else text for text in value]
    if isinstance(value, rinterface.ByteSexpVector):
        return bytes(openrlib.ffi.buffer(openrlib.RAW(value.__sexp__._cdata), len(value)))
    # A view would change once R collects the vector.
    view = np.asarray(value)
    array = view.astype(np.float64)
    if view.dtype.kind == "i":
        array[view == np.iinfo(np.int32).min] = np.nan
    return array
