"""Time and memory of reading a large gzipped CSV, against pyarrow alone; and of one prediction.

    python -m benchmarks.reading [--genes 55000] [--patients 500] [--against CHECKOUT]

With --against, each layout's CPU time is compared with that of the package in another checkout.
Each reading runs in a process of its own, and the fastest of several is reported.
"""

import argparse
import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from pyclassifiability import fit, read_cohort

OPTIONS = {"variables": ["age", "grade"], "outcome": "poor"}
LAYOUTS = ("expression.csv", "expression.csv.gz", "expression.parquet", "samples-in-rows.csv")
READERS = {
    "pyarrow": lambda folder: csv.read_csv(folder / "expression.csv.gz"),
    "read_cohort": lambda folder: read_cohort(
        folder / "expression.csv.gz", folder / "clinical.csv", **OPTIONS
    ),
}


def write_files(folder: Path, genes: int, patients: int) -> None:
    rng = np.random.default_rng(1)
    samples = [f"P{i}" for i in range(patients)]
    columns = {sample: rng.normal(8, 2, genes).round(4) for sample in samples}
    table = pa.table({"gene": [f"G{i}" for i in range(genes)], **columns})
    with gzip.open(folder / "expression.csv.gz", "wb", compresslevel=4) as file:
        csv.write_csv(table, file)
    csv.write_csv(table, folder / "expression.csv")
    parquet.write_table(table, folder / "expression.parquet")
    by_gene = zip(table["gene"].to_pylist(), np.column_stack(list(columns.values())), strict=True)
    csv.write_csv(pa.table({"sample": samples, **dict(by_gene)}), folder / "samples-in-rows.csv")
    csv.write_csv(table.select([0, 1]), folder / "one-expression.csv")
    clinical = pd.DataFrame({"sample": samples, "age": rng.integers(30, 90, patients)})
    clinical["grade"], clinical["poor"] = rng.integers(1, 4, patients), rng.integers(0, 2, patients)
    clinical.to_csv(folder / "clinical.csv", index=False)
    clinical[:1].to_csv(folder / "one-clinical.csv", index=False)
    fit(READERS["read_cohort"](folder), "prevalidation").save(folder / "model.json")


def read_once(reader: str, folder: Path) -> None:
    start = time.perf_counter()
    READERS[reader](folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))


def cpu_seconds(layout: str, folder: Path) -> float:
    start = time.process_time()
    read_cohort(folder / layout, folder / "clinical.csv", **OPTIONS)
    return time.process_time() - start


def python(*arguments: object, checkout: Path = Path(__file__).parents[1]) -> str:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return subprocess.check_output(command, text=True, env=environment)


def compare(genes: int, patients: int, repeats: int, other: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), genes, patients)
        for layout in LAYOUTS:
            step = __file__, "--step", layout, name
            runs = [(python(*step, checkout=other), python(*step)) for _ in range(repeats)]
            there, here = np.array(runs, dtype=float).min(axis=0)
            print(f"{layout:<22}{there:.3f} s there, {here:.3f} s here ({here / there:.2f}x)")


def seconds_to_predict(folder: Path) -> float:
    files = [folder / "model.json", folder / "one-clinical.csv"]
    options = ["--expression", folder / "one-expression.csv", "--out", folder / "predictions.csv"]
    start = time.perf_counter()
    python("-m", "pyclassifiability", "predict", *files, *options)
    return time.perf_counter() - start


def report(genes: int, patients: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        # A child inherits its parent's peak memory, so this process stays small.
        python(__file__, "--genes", genes, "--patients", patients, "--step", "write", name)
        runs = [
            [python(__file__, "--step", reader, name).split() for reader in READERS]
            for _ in range(repeats)
        ]
        predicting = min(seconds_to_predict(Path(name)) for _ in range(repeats))
    measured = np.array(runs, dtype=float)
    seconds, peaks = measured[..., 0].min(axis=0), measured[..., 1].max(axis=0)
    matrix = 8 * genes * patients
    print(f"{genes:,} genes x {patients:,} patients: a matrix of {matrix / 1e6:.0f} MB")
    for reader, taken, peak in zip(READERS, seconds, peaks, strict=True):
        print(
            f"{reader:<12}{taken:6.2f} s ({taken / seconds[0]:.2f}x pyarrow); "
            f"whole process at most {peak / 1e6:.0f} MB ({peak / matrix:.2f}x the matrix)"
        )
    print(f"predict, one patient, whole command: {predicting:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=55_000)
    parser.add_argument("--patients", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.against:
        compare(args.genes, args.patients, args.repeats, args.against)
    elif args.step is None:
        report(args.genes, args.patients, args.repeats)
    elif args.step[0] == "write":
        write_files(Path(args.step[1]), args.genes, args.patients)
    elif args.step[0] in LAYOUTS:
        print(cpu_seconds(args.step[0], Path(args.step[1])))
    else:
        read_once(args.step[0], Path(args.step[1]))
