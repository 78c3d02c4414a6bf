"""Timing commands, and the plain R script."""

import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from pyclassifiability.analyses.verify.plain_script import SCRIPT, run_script
from r_bridge.installation import rscript
from r_bridge.session import fitting_seconds, versions

COMMAND = str(Path(sys.executable).with_name("pyclassifiability"))


@dataclass(frozen=True)
class Timed:
    seconds: float
    in_r: float = np.nan
    megabytes: float = np.nan
    result: object = None


def time_call(function):
    """In this process, with the time inside R's own fitting functions."""
    in_r, start = fitting_seconds(), time.perf_counter()
    result = function()
    return Timed(time.perf_counter() - start, in_r=fitting_seconds() - in_r, result=result)


def time_command(*arguments, status=0, poll=0.25):
    """A whole command, with the peak memory of all its processes; shared pages count once.

    Reading the memory, every ``poll`` seconds, takes a little time from the workers.
    """
    start, peak = time.perf_counter(), 0
    command = [COMMAND, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
                process.wait(poll)
        output.seek(0)
        assert process.returncode == status, output.read()
    return Timed(time.perf_counter() - start, megabytes=peak / 1e6)


def plain_seconds_per_fold(study, genes, folds, models, count):
    """The median of the first ``count`` folds, without starting R or reading files."""
    first = folds.only([(repeat, fold) for repeat, fold, _ in folds][:count])
    stages = run_script(study, genes, first, models).stages
    return float(np.median([stage["seconds"][0] for stage in stages.values()]))


def plain_seconds_per_inner_fit(expression, poor):
    """One step of the plain script's inner leave-one-out, for sizes where a fold takes an hour."""
    with tempfile.TemporaryDirectory() as folder:
        np.concatenate([poor, expression.ravel()]).tofile(Path(folder) / "values")
        driver = Path(__file__).with_name("plain_inner_fit.R")
        command = [rscript(), driver, SCRIPT, *map(str, expression.shape)]
        return float(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def machine():
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in cpuinfo if "model name" in line), "unknown")
    python, r = platform.python_version(), versions()["R"]
    return f"{psutil.cpu_count()} cores of {processor}; Python {python}, R {r}"
