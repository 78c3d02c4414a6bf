"""Options that several commands share: the models' switches, and where work runs."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args

from pyclassifiability.models.settings import Settings

_CHECKPOINT = "unfinished-work.sqlite"


def add_switches(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("switches, for choices that the paper leaves open")
    for switch in _switches():
        option, about = f"--{switch.name.replace('_', '-')}", switch.metadata["help"]
        if switch.type is bool:
            group.add_argument(option, action="store_true", help=about)
        elif switch.default is None:
            group.add_argument(option, type=float, metavar="P", help=about)
        else:
            kind: dict[str, Any] = {"choices": get_args(switch.type)}
            if switch.type is int:
                kind = {"type": int, "metavar": "N"}
            about += " (default: %(default)s)"
            group.add_argument(option, default=switch.default, help=about, **kind)


def switches(args: argparse.Namespace) -> dict[str, Any]:
    return {switch.name: getattr(args, switch.name) for switch in _switches()}


def add_gene_counts(parser: argparse.ArgumentParser) -> None:
    def counts(text: str) -> list[int]:
        return [int(count) for count in text.split(",")]

    about = "also show accuracy with these numbers of genes, for information"
    parser.add_argument("--gene-counts", type=counts, default=(), metavar="N,N", help=about)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="(default: 1)")


def add_execution_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where work runs (results are the same)")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="processes (default: all cores, if the run needs them)",
    )
    choice.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to use instead")


@contextmanager
def resumable(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Hold the result folder, and give an analysis its ``jobs``, ``client`` and ``checkpoint``.

    Success deletes the saved work.
    """
    from pyclassifiability.resampling.checkpoint import discard
    from pyclassifiability.storage.folder import holding

    checkpoint = Path(args.out) / _CHECKPOINT
    with holding(Path(args.out)):
        yield {"jobs": args.jobs, "client": args.scheduler, "checkpoint": checkpoint}
        discard(checkpoint)


def _switches() -> list[Field[Any]]:
    return [switch for switch in fields(Settings) if switch.metadata]
