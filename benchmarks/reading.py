"""Time and memory of reading a large gzipped CSV, against pyarrow alone; and of one prediction.

    python -m benchmarks.reading [--genes 55000] [--patients 500]

Each reading runs in a process of its own, and the fastest of several is reported.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pyclassifiability import fit, read_cohort

OPTIONS = {"variables": ["age", "grade"], "outcome": "poor"}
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


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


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
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step is None:
        report(args.genes, args.patients, args.repeats)
    elif args.step[0] == "write":
        write_files(Path(args.step[1]), args.genes, args.patients)
    else:
        read_once(args.step[0], Path(args.step[1]))
