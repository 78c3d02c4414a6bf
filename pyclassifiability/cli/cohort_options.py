"""The command-line options that define a cohort."""

import argparse
import csv
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyclassifiability.cohort.cohort import Cohort


def add_cohort_options(parser: argparse.ArgumentParser, *, survival: bool = False) -> None:
    """Variables, outcome and files. ``survival`` adds competing events, marker and risk groups."""
    add = parser.add_argument_group("clinical variables").add_argument
    _add_list(add, "--variables", "A,B", "columns that the models may use; leave out to list them")
    _add_list(add, "--factors", "A,B", "variables that are categories although written as numbers")
    if survival:
        add("--marker", metavar="COLUMN", help="a biomarker or a published signature's score")
        add("--risk-groups", metavar="COLUMN", help="an existing risk grouping")
    add_outcome_options(parser, competing=survival)
    _add_file_options(parser)


def add_model_inputs(parser: argparse.ArgumentParser) -> None:
    """A saved model, and the new patients' files."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="the model file from 'fit' or 'added-value'")
    add("clinical", metavar="CLINICAL", help="the new patients' clinical table")
    add("--expression", metavar="FILE", help="their expression table")
    add("--horizon", type=float, metavar="T", help="for a risk model, a time other than its own")
    _add_file_options(parser)


def add_outcome_options(parser: argparse.ArgumentParser, *, competing: bool) -> None:
    add = parser.add_argument_group("outcome: --outcome, or --time and --event").add_argument
    add("--outcome", metavar="COLUMN", help="the column that holds the class")
    _add_list(add, "--poor", "VALUE", "its value(s) for poor prognosis, unless 0/1 or true/false")
    _add_list(add, "--good", "VALUE", "its value(s) for good prognosis; others are set aside")
    add("--time", metavar="COLUMN", help="the column of follow-up times")
    add("--event", metavar="COLUMN", help="the column that says how follow-up ended")
    _add_list(add, "--event-value", "VALUE", "its code(s) for the event, unless 0/1 or true/false")
    if competing:
        _add_list(add, "--competing-value", "VALUE", "its code(s) for a competing event")
    _add_list(add, "--censored-value", "VALUE", "its codes for no event, if there are several")
    add("--poor-before", type=float, metavar="T", help="poor is an event strictly before T")
    add("--good-after", type=float, metavar="T", help="good is follow-up strictly beyond T")
    add("--good-without-event", action="store_true", help="good also needs no later event")


def _add_file_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("patients and files").add_argument
    add("--where", metavar="CONDITION", help="keep the patients who meet it, e.g. 'stage == 3'")
    add("--scale", choices=["log", "linear", "counts"], help="the scale of the expression values")
    add("--id-column", metavar="COLUMN", help="the clinical column of sample ids")
    add("--patient-column", metavar="COLUMN", help="the clinical column of patient ids")
    add("--gene-column", metavar="COLUMN", help="the expression column of gene ids")
    add("--samples-in", choices=["columns", "rows"], help="the expression table's orientation")
    add("--sample-table", metavar="FILE", help="cBioPortal's sample table, to join to the patients")
    add("--sheet", metavar="NAME", help="the clinical file's worksheet or R object")
    add(
        "--expression-sheet",
        metavar="NAME",
        help="the expression file's worksheet, object or assay",
    )
    add("--decimal", choices=["point", "comma"], help="the decimal mark, if a file leaves it open")


def cohort_options(args: argparse.Namespace) -> dict[str, Any]:
    """The cohort options that were given, as keyword arguments."""
    from pyclassifiability.cohort.options import CohortOptions

    names = CohortOptions.__struct_fields__
    return CohortOptions.of(**{name: getattr(args, name, None) for name in names}).given()


def load_cohort(args: argparse.Namespace) -> "Cohort":
    """Read the cohort that ``args.expression``, ``args.clinical`` and the options define."""
    from pyclassifiability.cohort.read import read_cohort

    return read_cohort(args.expression, args.clinical, **cohort_options(args))


def _add_list(add: Any, flag: str, metavar: str, text: str) -> None:
    add(flag, type=comma_separated, action="extend", metavar=metavar, help=text)


def comma_separated(text: str) -> list[str]:
    """Items between commas; double quotes protect a comma within one."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
