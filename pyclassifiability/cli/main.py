"""The ``pyclassifiability`` command."""

import argparse
import errno
import inspect
import io
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO

from pyclassifiability import __version__
from pyclassifiability.cli.arguments import refuse_repeats
from pyclassifiability.cli.commands import COMMANDS
from pyclassifiability.errors import ClassifiabilityError, DataWarning, InputError
from r_bridge import RError, RUnavailableError

# Status 1 is Python's for a traceback, but here it means only that `verify` found a difference.
BAD_INPUT, FAILED, INTERRUPTED = 2, 3, 130
_DISK_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if arguments is None and sys.getfilesystemencoding() == "ascii":
        _restart_in_utf8()
    with redirect_stdout(_Output(sys.stdout)), redirect_stderr(_Output(sys.stderr)):
        try:
            return _run(arguments)
        except KeyboardInterrupt:
            return _stop("Interrupted.", INTERRUPTED)
        except Exception as error:
            message, status = _explained(error)
            return _stop(f"error: {message}", status)


def _run(arguments: Sequence[str] | None) -> int:
    try:
        words = sys.argv[1:] if arguments is None else arguments
        args = _parser(next(iter(words), None)).parse_args(words)
        with warnings.catch_warnings(action="default", category=DataWarning):
            warnings.showwarning = _show_warning
            return int(args.run(args) or 0)
    finally:
        sys.stdout.flush()


def _explained(error: Exception) -> tuple[str, int]:
    """Return the message and the exit status for whatever stopped a command."""
    match error:
        case OSError(errno=number) if number in _DISK_FAILURES:
            return f"{error}. Make room on the disk, and run the same command again.", FAILED
        case InputError() | RUnavailableError() | OSError():
            return _with_flags(error), BAD_INPUT
        case ClassifiabilityError() | RError():
            return _with_flags(error), FAILED
        case MemoryError():
            return "There is not enough memory. Try fewer --jobs, or fewer repeats.", FAILED
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return (
        f"Unexpected {type(error).__name__} at {place}: {error}\n"
        f"This is a fault in pyclassifiability {__version__}. Please report it, with the command.",
        FAILED,
    )


def _restart_in_utf8() -> None:
    """An ASCII locale garbles the names of columns and files, and only a new Python can undo it."""
    if not all(argument.isascii() for argument in sys.argv[1:]):
        command = [sys.executable, "-X", "utf8", "-m", "pyclassifiability", *sys.argv[1:]]
        os.execv(sys.executable, command)


class _Output:
    """A standard stream that cannot cost a run its results.

    It escapes what the locale cannot show, and falls silent once its reader, such as ``head``,
    has gone.
    """

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            # Otherwise Python would fail again at exit, on the text that is still waiting.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if not isinstance(error, BrokenPipeError):
                raise


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyclassifiability",
        description="For which patients can a gene classifier be trusted, "
        "and do the genes add anything to the clinical model?",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        name, about = command.__name__.replace("_", "-"), inspect.getdoc(command) or ""
        subparser = subparsers.add_parser(
            name, help=about.partition("\n")[0], description=about, allow_abbrev=False
        )
        if name == chosen:
            refuse_repeats(subparser)
            subparser.set_defaults(run=command(subparser))
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {_with_flags(message)}", file=sys.stderr)


def _with_flags(message: object) -> str:
    return str(getattr(message, "with_flags", message))


def _stop(message: str, status: int) -> int:
    with suppress(OSError):
        print(message, file=sys.stderr)
    return status
