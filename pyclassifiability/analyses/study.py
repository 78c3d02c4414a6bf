"""From a cohort to the arrays that the two-class models are fitted to."""

from collections.abc import Sequence

import numpy as np

from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.settings import MODEL_NAMES, Settings, require_choice, require_count
from pyclassifiability.models.training import Study

# Holding out a triple must leave enough for the leave-one-out inside the training set.
FEWEST_IN_COHORT = 5


def study_of(
    cohort: Cohort, settings: Settings, seed: int, models: Sequence[str] = ("expression",)
) -> Study:
    """Checks that the cohort has what these models need."""
    require_count("seed", seed, least=0)
    for model in models:
        require_choice("model", model, MODEL_NAMES)
    if cohort.outcome.time is not None:
        raise InputError(
            "These models need two classes. With survival data, state --poor-before and "
            "--good-after (in Python, poor_before and good_after)."
        )
    good, poor = np.bincount(cohort.outcome.poor, minlength=2)
    if min(good, poor) < FEWEST_IN_COHORT:
        raise InputError(
            f"Too few patients: {poor} poor and {good} good, and each class needs "
            f"{FEWEST_IN_COHORT}. 'describe' shows who was set aside."
        )
    if cohort.expression is None and set(models) != {"clinical"}:
        raise InputError("Every model but 'clinical' needs an expression table.")
    if not cohort.variables and set(models) != {"expression"}:
        raise InputError(
            "There is no clinical variable to use, and every model but 'expression' needs one. "
            "Name some with --variables, or ask for that model alone."
        )
    patients = patients_of(cohort)
    return Study(cohort.samples, cohort.variables, patients, cohort.outcome.poor, settings, seed)


def patients_of(cohort: Cohort) -> Patients:
    no_genes = np.empty((len(cohort.samples), 0))
    return Patients(cohort.codes, no_genes if cohort.expression is None else cohort.expression)
