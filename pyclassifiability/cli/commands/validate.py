"""Test a saved model on an independent cohort.

The outcome is defined as it was in training, unless options say otherwise.
"""

import argparse

from pyclassifiability.cli.cohort_options import (
    add_model_inputs,
    add_outcome_options,
    cohort_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for results")
    parser.add_argument("--risk-groups", metavar="COLUMN", help="for a risk model, a grouping")
    add_model_inputs(parser)
    add_outcome_options(parser)


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.analyses.saved.model import load_model
    from pyclassifiability.analyses.saved.validate import validate
    from pyclassifiability.report.presentation import save

    model, options = load_model(args.model), cohort_options(args)
    result = validate(model, args.clinical, args.expression, horizon=args.horizon, **options)
    print(result.cohort.summary(), result.summary(), sep="\n\n", flush=True)
    save(result, args.out)
    print(f"\nResults are in {args.out}")
