"""The ``pyclassifiability`` command."""

import argparse
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from pyclassifiability import __version__
from pyclassifiability.cli import commands
from pyclassifiability.cli.arguments import refuse_repeats
from pyclassifiability.errors import ClassifiabilityError, DataWarning, InputError
from r_bridge import RError, RUnavailableError

BAD_INPUT, FAILED, INTERRUPTED = 2, 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(action="default", category=DataWarning):
            warnings.showwarning = _show_warning
            return int(args.run(args) or 0)
    except KeyboardInterrupt:
        return _stop("Interrupted.", INTERRUPTED)
    except (InputError, RUnavailableError, OSError) as error:
        return _stop(f"error: {_with_flags(error)}", BAD_INPUT)
    except (ClassifiabilityError, RError) as error:
        return _stop(f"error: {_with_flags(error)}", FAILED)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyclassifiability",
        description="For which patients can a gene classifier be trusted, "
        "and do the genes add anything to the clinical model?",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        about = command.__doc__ or ""
        subparser = subparsers.add_parser(
            found.name.replace("_", "-"),
            help=about.partition("\n")[0],
            description=about,
            allow_abbrev=False,
        )
        refuse_repeats(subparser)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {_with_flags(message)}", file=sys.stderr)


def _with_flags(message: object) -> str:
    return str(getattr(message, "with_flags", message))


def _stop(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
