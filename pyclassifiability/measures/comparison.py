"""Measures of repeated cross-validation, with intervals for the sampling of patients.

``wrong`` is repeats by patients: 1 for an error, 0 for a right class, NaN where not held out.
"""

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.measures.centres import at_least_jackknife, with_jackknife
from pyclassifiability.measures.discrimination import SortedScores
from pyclassifiability.measures.intervals import Z_95, Estimate
from pyclassifiability.measures.sample import Sample

# With no signal, a model leans away from its held-out patients and can seem far worse than chance.
# It is not so on new patients, so an interval also spans what an error of one half would give.
_CHANCE = 0.5


def class_error(wrong: Floats, members: Bools) -> Floats:
    """Each repeat's error rate among these patients."""
    return np.asarray(np.nanmean(wrong[:, members], axis=1))


def error_by_repeat(wrong: Floats, poor: Bools) -> Floats:
    """Each repeat's mean of the two classes' error rates."""
    return (class_error(wrong, poor) + class_error(wrong, ~poor)) / 2


def balanced_error(wrong: Floats, poor: Bools, centres: Ints | None = None) -> Estimate:
    """The mean over repeats, with Agresti and Caffo's (2000) interval for two proportions.

    The interval is for the whole cohort's model on new patients.
    """
    error, below, above = _with_margins(wrong, poor, centres, added=(0, 1))
    return Estimate(error, max(min(error, _CHANCE) - below, 0), min(error + above, 1))


def error_difference(
    wrong: Floats, reference: Floats, poor: Bools, centres: Ints | None = None
) -> Estimate:
    """One model's balanced error less another's, with Bonett and Price's (2012) paired interval."""
    ours, theirs = (float(error_by_repeat(each, poor).mean()) for each in (wrong, reference))
    low, high = sorted((ours - theirs, min(ours, _CHANCE) - min(theirs, _CHANCE)))
    _, below, above = _with_margins(wrong - reference, poor, centres, added=(-1, 1))
    return Estimate(ours - theirs, max(low - below, -1), min(high + above, 1))


def _with_margins(
    losses: Floats, poor: Bools, centres: Ints | None, added: tuple[int, int]
) -> tuple[float, float, float]:
    """The balanced mean loss, and its margins below and above.

    Each class gets two more patients, with the ``added`` losses. No margin is below that of the
    jackknife over ``centres``.
    """
    centre = variance = 0.0
    weights = with_jackknife(np.empty((len(poor), 0)), centres)
    without_each = np.zeros(weights.shape[1])
    for members in poor, ~poor:
        # Repeats reuse the same patients, so only patients count.
        patients = np.count_nonzero(~np.isnan(losses[:, members]).all(axis=0))
        mean, square = (
            (patients * class_error(losses**k, members).mean() + added[0] ** k + added[1] ** k)
            / (patients + 2)
            for k in (1, 2)
        )
        centre += mean / 2
        variance += (square - mean**2) / (patients + 2) / 4
        own, scored = np.nansum(losses[:, members], axis=0), ~np.isnan(losses[:, members])
        without_each += own @ weights[members] / (scored.sum(axis=0) @ weights[members]) / 2
    value = float(error_by_repeat(losses, poor).mean())
    margin = Z_95 * float(at_least_jackknife(np.sqrt(variance), without_each))
    # The added patients move the centre. That may lengthen a side, but never shortens the other.
    return value, margin + max(value - float(centre), 0), margin + max(float(centre) - value, 0)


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
