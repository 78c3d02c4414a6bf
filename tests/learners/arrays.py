"""Studies and designs made straight from arrays."""

import numpy as np

from pyclassifiability.cohort.variables import Variable
from pyclassifiability.learners.design import Design, Patients
from pyclassifiability.learners.training import Study


def on_genes(expression):
    return Patients.of(np.empty((len(expression), 0)), expression)


def study_of_arrays(outcome, expression=None, clinical=None):
    clinical = np.empty((len(outcome), 0)) if clinical is None else clinical
    samples = tuple(map(str, range(len(outcome))))
    variables = tuple(Variable(f"v{j}") for j in range(clinical.shape[1]))
    return Study(samples, variables, Patients.of(clinical, expression), outcome, seed=1)


def design_of(clinical, is_factor):
    design = Design(len(clinical))
    for j, factor in enumerate(is_factor):
        design = design.plus(j, "factor" if factor else "linear", clinical[:, j])
    return design
