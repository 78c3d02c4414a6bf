"""Fit one model to a whole cohort, and save it for new patients."""

import argparse
from pathlib import Path

from pyclassifiability.cli.cohort_options import add_cohort_options, load_cohort
from pyclassifiability.cli.run_options import add_seed, add_switches, switches
from pyclassifiability.models.settings import MODEL_NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    savable = ", ".join(name for name in MODEL_NAMES if name != "forest")
    parser.add_argument("expression", metavar="EXPRESSION", help="the expression table")
    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the model file")
    parser.add_argument("--model", default="multistep", help=f"{savable} (default: %(default)s)")
    add_seed(parser)
    add_cohort_options(parser)
    add_switches(parser)


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.analyses.saved.fit import fit
    from pyclassifiability.analyses.saved.model_file import check_model_path

    check_model_path(args.out)
    cohort = load_cohort(args)
    print(cohort.summary(), end="\n\n", flush=True)
    model = fit(cohort, args.model, seed=args.seed, **switches(args))
    model.save(args.out)
    print(f"{model.summary()}\nSaved as {args.out}")
