"""The genes and the clinical variables, cross-validated inside the easy and the hard group.

The groups were chosen on these same patients, so the errors describe and do not validate.
"""

from dataclasses import astuple

import numpy as np
import pandas as pd

from pyclassifiability.analyses.compare.cross_validation import cross_validate
from pyclassifiability.arrays import Bools
from pyclassifiability.measures.comparison import balanced_error
from pyclassifiability.models.training import FEWEST_PER_CLASS, Study
from pyclassifiability.resampling.folds import Folds, leave_two_out
from pyclassifiability.resampling.workers import Workers

_MODELS = ("expression", "clinical")
_MOST_REPEATS = 10


def errors_within_groups(
    workers: Workers[Study], study: Study, hard: Bools, folds: Folds
) -> pd.DataFrame:
    rows = []
    for group, members in (("easy", ~hard), ("hard", hard)):
        good, poor = np.bincount(study.poor[members], minlength=2)
        errors = dict.fromkeys(_MODELS, (np.nan,) * 3)
        note = "too few patients of one class"
        if (inner := _folds_within(study, members, folds.first(_MOST_REPEATS))) is not None:
            held_out = cross_validate(workers, _MODELS, inner, f"{group} group", members)
            wrong = {model: held_out.wrong(model, study.poor) for model in _MODELS}
            errors = {m: astuple(balanced_error(wrong[m], study.poor)) for m in _MODELS}
            note = "descriptive: the groups were chosen on these patients"
        rows += [(group, model, *errors[model], poor, good, note) for model in _MODELS]
    columns = ["group", "model", "balanced_error", "lower", "upper", "poor", "good", "note"]
    return pd.DataFrame(rows, columns=columns)


def _folds_within(study: Study, members: Bools, folds: Folds) -> Folds | None:
    """The group's own pairs, or its share of larger folds; None if a class is too small."""
    poor, assignment = study.poor[members], folds.assignment[:, members]
    if np.bincount(poor, minlength=2).min() <= FEWEST_PER_CLASS:
        return None
    if folds.scheme == "leave-two-out":
        assignment = leave_two_out(len(poor), len(assignment), study.seed).assignment
    within = Folds(assignment, folds.repeat_numbers, folds.scheme)
    tested = all(assignment[:, label].any(axis=1).all() for label in (poor, ~poor))
    if not tested or within.fewest_in_training(poor) < FEWEST_PER_CLASS:
        return None
    whole = np.zeros_like(folds.assignment)
    whole[:, members] = assignment
    return Folds(whole, folds.repeat_numbers, folds.scheme)
