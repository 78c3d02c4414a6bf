"""Compare the two-class models, and find whom the genes can be trusted for."""

import argparse

from pyclassifiability.cli.cohort_options import add_cohort_options, load_cohort
from pyclassifiability.cli.comparison import add_comparison_options, run_comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPRESSION", help="the expression table")
    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for results")
    add_cohort_options(parser)
    add_comparison_options(parser)


def run(args: argparse.Namespace) -> None:
    run_comparison(load_cohort(args), args)
