"""The files from which a saved run can be read back and checked."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pyclassifiability.analyses.study import patients_of
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.settings import Settings
from pyclassifiability.models.training import Study

COHORT = "analysed-cohort.npz"

_Names = tuple[list[str], list[Variable], list[str]]


def write_cohort(cohort: Cohort, options: Mapping[str, Any], path: Path) -> None:
    """The numbers that the models saw, so that a check needs none of the input files.

    The options go with them, so that a check can tell if run.json has been edited.
    """
    assert cohort.outcome.time is None
    names = msgspec.json.encode((cohort.samples, cohort.variables, cohort.genes))
    patients = patients_of(cohort)
    np.savez(
        path,
        names=np.frombuffer(names, dtype=np.uint8),
        options=np.array(json.dumps(options)),
        poor=cohort.outcome.poor,
        clinical=patients.clinical,
        expression=patients.expression,
    )


def read_study(directory: Path, settings: Settings, seed: int) -> tuple[Study, list[str]]:
    """The stored cohort, and its genes' names."""
    with np.load(directory / COHORT) as stored:
        samples, variables, genes = msgspec.json.decode(stored["names"].tobytes(), type=_Names)
        patients = Patients(stored["clinical"], stored["expression"])
        return Study(samples, variables, patients, stored["poor"], settings, seed), genes


def read_options(directory: Path) -> dict[str, Any]:
    """The options that the stored cohort was analysed with."""
    with np.load(directory / COHORT) as stored:
        return dict(json.loads(stored["options"].item()))
