"""Test whether genes, or another marker, improve on the clinical model."""

import argparse
from dataclasses import fields

from pyclassifiability.analyses.added_value.options import VALIDATIONS, Options
from pyclassifiability.cli import run_options
from pyclassifiability.cli.arguments import _list_of
from pyclassifiability.cli.cohort_options import add_cohort_options, load_cohort

comma_separated = _list_of(str)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clinical", metavar="CLINICAL", help="the clinical table")
    parser.add_argument("--expression", metavar="FILE", help="genes to build the marker from")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for results")
    add_cohort_options(parser, survival=True)

    add = parser.add_argument_group("the models").add_argument
    add("--horizon", type=float, metavar="T", help="the time at which risks are judged")
    for flag, form in ("--log", "log(x)"), ("--log1p", "log(1 + x)"), ("--splines", "ns(x, 3)"):
        about = f"variables, or the marker, to enter as {form}"
        add(flag, type=comma_separated, action="extend", metavar="A,B", help=about)
    add("--n-genes", type=int, metavar="N", help="(default: 1000 for two classes, else 100)")

    add = parser.add_argument_group("validation").add_argument
    add("--validation", choices=VALIDATIONS, help="(default: cv)")
    add("--repeats", type=int, metavar="N", help="(default: 20 for cv, 200 for the bootstrap)")
    add("--k", type=int, help="the number of stratified folds (default: 5)")
    add("--test-share", type=float, metavar="P", help="what a split holds out (default: 1/3)")
    add(
        "--cutoff",
        type=float,
        metavar="P",
        help="the risk that calls a patient positive (default: 0.5; at a horizon, 0.2)",
    )
    add("--categories", type=risks, metavar="P,Q", help="the NRI's limits (default: the cut-off)")
    run_options.add_gene_counts(parser)
    run_options.add_seed(parser)
    run_options.add_execution_options(parser)


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.analyses.added_value.analysis import added_value
    from pyclassifiability.analyses.added_value.result import AddedValue
    from pyclassifiability.report.presentation import check_folder, save

    check_folder(AddedValue, args.out)
    cohort = load_cohort(args).complete_cases()
    print(cohort.summary(), end="\n\n", flush=True)
    options = {option.name: getattr(args, option.name) for option in fields(Options)}
    given = {name: value for name, value in options.items() if value is not None}
    with run_options.resumable(args) as execution:
        result = added_value(cohort, **given, **execution)
        print(result.summary(), flush=True)
        save(result, args.out)
    print(f"\nResults are in {args.out}")


# argparse names this in its message for a bad value.
def risks(text: str) -> list[float]:
    return [float(item) for item in comma_separated(text)]
