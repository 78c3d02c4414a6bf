"""Measures of repeated cross-validation, with intervals for the sampling of patients.

``wrong`` is repeats by patients: 1 for an error, 0 for a right class, NaN where not held out.
"""

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.measures.discrimination import SortedScores
from pyclassifiability.measures.intervals import Z_95, Estimate
from pyclassifiability.measures.sample import Sample

# Training sets overlap, so held-out errors are correlated and the binomial variance is too small.
# Set on pilot simulations; benchmarks/coverage.py measures the coverage on fresh ones.
_WIDENING = 1.3
# With no signal, a model leans away from its held-out patients and can seem far worse than chance.
# It is not so on new patients, so an interval also spans what an error of one half would give.
_CHANCE = 0.5


def class_error(wrong: Floats, members: Bools) -> Floats:
    """Each repeat's error rate among these patients."""
    return np.asarray(np.nanmean(wrong[:, members], axis=1))


def error_by_repeat(wrong: Floats, poor: Bools) -> Floats:
    """Each repeat's mean of the two classes' error rates."""
    return (class_error(wrong, poor) + class_error(wrong, ~poor)) / 2


def balanced_error(wrong: Floats, poor: Bools) -> Estimate:
    """The mean over repeats, with a 95% interval for the whole cohort's model on new patients."""
    error, half_width = float(error_by_repeat(wrong, poor).mean()), _half_width(wrong, poor)
    return Estimate(error, max(min(error, _CHANCE) - half_width, 0), min(error + half_width, 1))


def error_difference(wrong: Floats, reference: Floats, poor: Bools) -> Estimate:
    """One model's balanced error less another's, paired within patient and repeat."""
    ours, theirs = (float(error_by_repeat(each, poor).mean()) for each in (wrong, reference))
    low, high = sorted((ours - theirs, min(ours, _CHANCE) - min(theirs, _CHANCE)))
    half_width = _half_width(wrong - reference, poor)
    return Estimate(ours - theirs, max(low - half_width, -1), min(high + half_width, 1))


def _half_width(losses: Floats, poor: Bools) -> float:
    variance = 0.0
    for members in (poor, ~poor):
        cells = losses[:, members]
        patients = np.count_nonzero(~np.isnan(cells).all(axis=0))
        # Repeats reuse the same patients, so only patients count. The added term keeps the
        # interval open where nobody was wrong.
        variance += (np.nanvar(cells) + 1 / patients) / patients / 4
    return float(Z_95 * _WIDENING * np.sqrt(variance))


def auc_within_folds(probability: Floats, poor: Bools, assignment: Ints) -> float:
    """The share of poor-good pairs in the right order, among patients held out together.

    Pooling folds would compare different fitted models, each biased against its own held-out
    patients. Ties count one half. NaN if no fold holds both classes, as in leave-one-out.
    """
    repeats, rows = np.nonzero(assignment)
    fits = repeats * (assignment.max() + 1) + assignment[repeats, rows]
    folds = np.unique(fits, return_inverse=True)[1]
    sample = Sample(poor[rows].astype(np.int64), None, None, np.ones((len(rows), 1)), folds)
    return float(
        SortedScores(sample, probability[repeats, rows]).auc(sample.cases, sample.controls)[0]
    )
