"""The paper's five models on GSE1992, against the plain R script.

python -m benchmarks.main_job
"""

import tempfile

from pyclassifiability.analyses.compare.cross_validation import cross_validate
from pyclassifiability.models.settings import PAPER_MODELS, Settings
from pyclassifiability.resampling.folds import leave_two_out

from benchmarks.plain import seconds_per_fold
from benchmarks.timing import machine, time_call, time_command
from pyclassifiability import demo_cohort
from pyclassifiability.analyses.study import study_of
from pyclassifiability.resampling.workers import Execution, Workers

if __name__ == "__main__":
    print(machine())
    cohort = demo_cohort()
    study, folds = study_of(cohort, Settings(), seed=1), leave_two_out(len(cohort), 100, seed=1)
    total, distinct = len(list(folds)), len(folds.distinct)

    plain = seconds_per_fold(study, folds, PAPER_MODELS, count=24)
    print(
        f"Plain R: {plain * 1000:.0f} ms a fold; {plain * total:.0f} s for {total} (extrapolated)"
    )

    with Workers(study, Execution(jobs=1), None) as workers:
        ours = time_call(lambda: cross_validate(workers, PAPER_MODELS, folds, "folds"))
    print(
        f"One core: {ours.seconds / distinct * 1000:.1f} ms for each of {distinct} distinct folds, "
        f"{plain * distinct / ours.seconds:.1f}x; {1 - ours.in_r / ours.seconds:.1%} outside R"
    )

    with tempfile.TemporaryDirectory() as out:
        for label, models in (("Five", ["--models", ",".join(PAPER_MODELS)]), ("Six", [])):
            job = time_command("demo", *models, "--jobs", 2, "--out", out)
            print(
                f"{label} models, the whole command on two cores: {job.seconds:.1f} s, "
                f"{plain * total / job.seconds:.0f}x, {job.megabytes:.0f} MB"
            )
