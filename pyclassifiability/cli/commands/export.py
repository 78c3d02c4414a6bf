"""Write saved results as .rds data frames, and a comparison as a folder that runs in R alone."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", help="a folder of results")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="the folder for R")


def run(args: argparse.Namespace) -> None:
    from pyclassifiability.report.export import export

    export(args.directory, args.out)
    print(f"Files for R are in {args.out}")
