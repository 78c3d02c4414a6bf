"""How time and memory grow with workers, patients, repeats and permutations.

python -m benchmarks.scaling
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cohorts import flags, tables, write
from benchmarks.timing import machine, time_call, time_command
from pyclassifiability.models.dlda import DldaTraining
from pyclassifiability.models.ranking import GeneRanking


def compare(folder, patients, genes, poll=0.25, **options):
    expression, clinical, variables = tables(patients, genes, 5)
    options = {
        "variables": variables,
        "outcome": "poor",
        "out": folder / "out",
        "jobs": 2,
    } | options
    return time_command("compare", *write(folder, expression, clinical), *flags(options), poll=poll)


def inner_leave_one_out(patients):
    expression, clinical, _ = tables(patients, 2000, 1)
    ranking = GeneRanking(np.ascontiguousarray(expression.T))
    rows, poor = np.arange(patients), clinical["poor"].to_numpy() == 1
    runs = [time_call(lambda: DldaTraining(ranking, rows, poor).leave_one_out()) for _ in range(7)]
    return min(run.seconds for run in runs)


def main(folder):
    print(machine())
    for label, arguments, status in (("--help", ["--help"], 0), ("A usage error", ["compare"], 2)):
        seconds = np.median([time_command(*arguments, status=status).seconds for _ in range(5)])
        print(f"{label}: {seconds:.2f} s")

    small, large = inner_leave_one_out(500), inner_leave_one_out(5000)
    print(
        f"Inner leave-one-out, 500 and 5,000 patients: {small * 1000:.1f} and {large * 1000:.0f} ms"
    )

    one, two = (compare(folder, 50, 2000, poll=3, permutations=60, jobs=jobs) for jobs in (1, 2))
    print(
        f"100 repeats and 60 permutations: {one.seconds:.0f} s on one worker and "
        f"{two.seconds:.0f} s on two, {one.seconds / two.seconds:.2f}x"
    )
    brief = compare(folder, 50, 2000, repeats=25, permutations=5)
    print(
        f"Peak memory on two workers: {brief.megabytes:.0f} MB with 25 repeats and 5 permutations, "
        f"{two.megabytes:.0f} MB with 100 and 60"
    )
    for patients, genes in ((500, 2000), (5000, 2000), (500, 55_000), (5000, 20_000)):
        run = compare(folder, patients, genes, repeats=1)
        print(
            f"{patients:,} x {genes:,}: matrix {patients * genes * 8 / 1e6:.0f} MB, "
            f"peak {run.megabytes:.0f} MB on two workers"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
