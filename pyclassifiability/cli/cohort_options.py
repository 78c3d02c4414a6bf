"""The command-line options that define a cohort."""

import argparse
from typing import TYPE_CHECKING, Any

from pyclassifiability.cli.arguments import add_options, given
from pyclassifiability.cohort.options import FILES, MARKER, OUTCOME, VARIABLES, CohortOptions
from pyclassifiability.options import declared

if TYPE_CHECKING:
    from pyclassifiability.cohort.cohort import Cohort


def _add_groups(parser: argparse.ArgumentParser, *groups: str) -> None:
    add_options(parser, (o for o in declared(CohortOptions).values() if o.group in groups))


def add_cohort_options(parser: argparse.ArgumentParser, *, survival: bool = False) -> None:
    """Variables, outcome and files. ``survival`` adds the marker and risk groups."""
    _add_groups(parser, VARIABLES, OUTCOME, FILES, *[MARKER] * survival)


def add_model_inputs(parser: argparse.ArgumentParser) -> None:
    """A saved model, and the new patients' files."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="the model file from 'fit' or 'added-value'")
    add("clinical", metavar="CLINICAL", help="the new patients' clinical table")
    add("--expression", metavar="FILE", help="their expression table")
    add("--horizon", type=float, metavar="T", help="for a risk model, a time other than its own")
    _add_groups(parser, FILES)


def add_outcome_options(parser: argparse.ArgumentParser) -> None:
    _add_groups(parser, OUTCOME)


def cohort_options(args: argparse.Namespace) -> dict[str, Any]:
    """The cohort options that were given, as keyword arguments."""
    return given(args, declared(CohortOptions))


def load_cohort(args: argparse.Namespace) -> "Cohort":
    """Read the cohort that ``args.expression``, ``args.clinical`` and the options define."""
    from pyclassifiability.cohort.read import read_cohort

    return read_cohort(args.expression, args.clinical, **cohort_options(args))
