"""Run the comparison on a real breast cancer cohort, or on a simulated one."""

import argparse

from pyclassifiability.cli.comparison import add_comparison_options, run_comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--simulated", action="store_true", help="use a simulated cohort with a planted router"
    )
    parser.add_argument(
        "--out", default="demo-results", metavar="DIR", help="(default: demo-results)"
    )
    add_comparison_options(parser)


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.demo import demo_cohort
    from pyclassifiability.simulation import simulate

    if args.simulated:
        print("A SIMULATED cohort: the genes work only for patients whose 'spread' is no.")
        run_comparison(simulate("routing", patients=120, seed=args.seed), args)
    else:
        print("Breast cancer, GEO series GSE1992 (from SurvSet): relapse within 36 months.")
        run_comparison(demo_cohort(), args)
