"""Show a cohort's patient flow, outcome and variables, without fitting anything.

With neither variables nor an outcome, list the clinical file's columns.
"""

import argparse

from pyclassifiability.cli.cohort_options import add_cohort_options, cohort_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")
    parser.add_argument("--expression", metavar="FILE", help="the expression table")
    add_cohort_options(parser, survival=True)


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.cohort.options import CohortOptions
    from pyclassifiability.cohort.read import read_cohort, read_inputs
    from pyclassifiability.cohort.summary import list_columns
    from pyclassifiability.cohort.where import select

    given = cohort_options(args)
    options = CohortOptions.of(**given)
    if options.columns():
        print(read_cohort(args.expression, args.clinical, **{"variables": [], **given}).summary())
    if options.variables is None:
        table = read_inputs(None, args.clinical, options).clinical
        if options.where is not None:
            table = table.take(select(table, options.where))
        print("\n" * bool(options.columns()) + list_columns(table))
