"""Rerun a saved comparison with the plain R script, or set it against other code's predictions.

The exit status is 1 if anything differs.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", help="the folder that compare wrote")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--sample", type=int, default=10, metavar="N", help="folds to rerun (default: 10)"
    )
    choice.add_argument("--all", action="store_true", help="rerun every fold, which is slow")
    choice.add_argument(
        "--against", metavar="FILE", help="a table of repeat, fold, sample, model, prediction"
    )


def run(args: argparse.Namespace) -> int:
    from pyclassifiability.analyses.verify.analysis import verify

    found = verify(args.directory, folds="all" if args.all else args.sample, against=args.against)
    print(found.summary())
    return 0 if found.agrees else 1
