"""How often the 95% intervals cover the truth, and how often each verdict is given.

    python -m benchmarks.coverage FOLDER [--rounds 24] [--only cv,split] [--tables docs/benchmark]

Each round fits new cohorts in every cell, and keeps their predictions and truths in FOLDER/trials,
so a run can be stopped and resumed. Their intervals go to FOLDER/intervals.csv; delete that file
to try another method without refitting. The summary is printed, and written as coverage.csv and
coverage-cells.csv. Real genes are read from $PYCLASSIFIABILITY_DATA, and left out if that is unset.
"""

import argparse
import contextlib
import os
import pickle
import warnings
from itertools import product
from pathlib import Path

import pandas as pd

import pyclassifiability as pc
from benchmarks.coverage_tables import summarise
from benchmarks.populations import OUTCOMES, RATIOS
from benchmarks.trials import BOOTSTRAP_SAMPLES, Cell, Trial, fitted, judged
from benchmarks.truth import SETTINGS
from pyclassifiability.learners.model import UnfittableError

# The methods were designed on the first range of seeds, and are reported on the second.
DESIGN_SEED, REPORTED_SEED, SEEDS_IN_A_ROUND = 300_000, 1_000_000, 1000
SIZES, REPEATS, DEFAULT_REPEATS = (50, 150, 300), 3, 20
FOUND = ["measure", "model", "validated", "lower", "upper", "truth", "release_1_width", "verdict"]


def cells():
    """Return each cell, and in one of how many rounds it gets a cohort."""

    def grid(every, scheme, markers, repeats, ratios=RATIOS, sizes=SIZES, outcomes=OUTCOMES):
        each = product(outcomes, markers, ratios, sizes)
        return [(Cell(scheme, *conditions, repeats), every) for conditions in each]

    both, over_time = ["column", "genes"], list(OUTCOMES)[1:]
    return [
        *grid(1, "cv", both, REPEATS),
        *grid(2, "cv", ["real genes"], REPEATS),
        *grid(1, "split", both, 1),
        *grid(1, "external", both, 1),
        *grid(8, "bootstrap", both, BOOTSTRAP_SAMPLES),
        *grid(1, "signatures", ["genes"], REPEATS),
        *grid(2, "compare", SETTINGS, 2, [1], [50, 150], ["two classes"]),
        *grid(3, "compare", ["genes"], 2, outcomes=over_time),
        *grid(12, "default cv", both, DEFAULT_REPEATS),
        # These are for the verdicts, wrong and right.
        *grid(2, "cv", ["redundant genes"], REPEATS, [1]),
        *grid(1, "cv", ["column"], REPEATS, [1.5], [300]),
    ]


def due(rounds, first_seed, schemes):
    """Yield the seed and the cell of each cohort."""
    for number, (position, (cell, every)) in product(range(rounds), enumerate(cells())):
        # The offset spreads the cells that wait their turn evenly over rounds, sizes and ratios.
        waits = (number + position + position // 3 + position // 9) % every
        lacks_data = cell.marker == "real genes" and "PYCLASSIFIABILITY_DATA" not in os.environ
        if not (waits or lacks_data or (schemes and cell.scheme not in schemes)):
            yield first_seed + number * SEEDS_IN_A_ROUND + position, cell


def trial_of(folder, seed, cell):
    """Return a cohort's trial, which is fitted only once; or the reason why it was refused."""
    file = folder / "trials" / f"{seed}.pickle"
    if not file.exists():
        try:
            trial = fitted(cell, seed)
        except (pc.InputError, UnfittableError) as error:
            trial = str(error)
        file.write_bytes(pickle.dumps(trial))
    return pickle.loads(file.read_bytes())


def simulate(folder, cohorts):
    """Append to intervals.csv those of each cohort that it lacks."""
    (folder / "trials").mkdir(parents=True, exist_ok=True)
    file = folder / "intervals.csv"
    done = set(pd.read_csv(file, usecols=["seed"])["seed"]) if file.exists() else set()
    for seed, cell in cohorts:
        if seed in done:
            continue
        found = pd.DataFrame({"measure": ["refused"]})
        if isinstance(trial := trial_of(folder, seed, cell), Trial):
            with contextlib.suppress(pc.InputError):
                found = judged(trial)
        found = found.assign(**cell._asdict(), seed=seed)
        found = found.reindex(columns=[*Cell._fields, "seed", *FOUND])
        found.to_csv(file, mode="a", header=not file.exists(), index=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=24, help="0 only summarises")
    parser.add_argument("--only", type=lambda text: text.split(","), help="some of the schemes")
    parser.add_argument("--design", action="store_true", help="use the seeds for designing")
    parser.add_argument("--tables", type=Path, help="where to write them (default: the folder)")
    args = parser.parse_args()
    warnings.simplefilter("ignore", pc.DataWarning)
    first_seed = DESIGN_SEED if args.design else REPORTED_SEED
    simulate(args.folder, due(args.rounds, first_seed, args.only))
    summarise(args.folder / "intervals.csv", args.tables or args.folder)


if __name__ == "__main__":
    main()
