"""Apply a saved model to new patients.

Without --expression, a multi-step model answers for the hard patients and marks the easy ones,
who need the assay.
"""

import argparse
from pathlib import Path

from pyclassifiability.cli.cohort_options import add_model_inputs, cohort_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a CSV file")
    add_model_inputs(parser)


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.analyses.saved.model import load_model
    from pyclassifiability.cohort.wording import counted
    from pyclassifiability.storage.files import write_predictions

    predictions = load_model(args.model).predict(
        args.clinical, args.expression, horizon=args.horizon, **cohort_options(args)
    )
    write_predictions(predictions, args.out)
    waiting = int(predictions["needs_expression"].sum())
    print(f"Predicted {counted(len(predictions) - waiting, 'patient')}. Saved as {args.out}")
    if waiting:
        print(f"Expression is needed for {waiting:,} more: see the column needs_expression.")
