"""What ``compare`` and ``demo`` share: the comparison's options, and running it."""

import argparse
from typing import TYPE_CHECKING

from pyclassifiability.cli import run_options
from pyclassifiability.models.settings import MODEL_NAMES, SCHEMES

if TYPE_CHECKING:
    from pyclassifiability.cohort.cohort import Cohort


def add_comparison_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the comparison")
    group.add_argument(
        "--models",
        type=lambda text: [name.strip() for name in text.split(",")],
        default=MODEL_NAMES,
        metavar="A,B",
        help=f"any of {', '.join(MODEL_NAMES)} (default: all)",
    )
    group.add_argument(
        "--scheme", choices=SCHEMES, help="(default: leave-two-out up to 100 patients, then k-fold)"
    )
    group.add_argument("--k", type=int, help="the number of stratified folds (default: 10)")
    group.add_argument("--repeats", type=int, metavar="N", help="(default: 100)")
    group.add_argument("--folds", metavar="FILE", help="your own folds: repeat, fold, sample")
    group.add_argument(
        "--permutations",
        type=int,
        default=0,
        metavar="N",
        help="test each model and the router with this many permutations",
    )
    group.add_argument(
        "--permutation-repeats",
        type=int,
        default=3,
        metavar="N",
        help="how many of the repeats each permutation reruns (default: 3)",
    )
    run_options.add_gene_counts(parser)
    run_options.add_seed(parser)
    run_options.add_switches(parser)
    run_options.add_execution_options(parser)


def run_comparison(cohort: "Cohort", args: argparse.Namespace) -> None:
    from pyclassifiability.analyses.compare.analysis import compare
    from pyclassifiability.analyses.compare.result import Comparison
    from pyclassifiability.report.presentation import check_folder, save

    check_folder(Comparison, args.out)
    print(cohort.summary(), end="\n\n", flush=True)
    with run_options.resumable(args) as execution:
        result = compare(
            cohort,
            models=args.models,
            scheme=args.scheme,
            k=args.k,
            repeats=args.repeats,
            folds=args.folds,
            permutations=args.permutations,
            permutation_repeats=args.permutation_repeats,
            gene_counts=args.gene_counts,
            seed=args.seed,
            **execution,
            **run_options.switches(args),
        )
        print(result.summary(), flush=True)
        save(result, args.out)
    print(f"\nResults are in {args.out}")
