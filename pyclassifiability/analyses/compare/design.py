"""The folds of a comparison."""

from os import PathLike

import pandas as pd

from pyclassifiability.cohort.read import read_table
from pyclassifiability.errors import InputError
from pyclassifiability.models.settings import SCHEMES, require_choice, require_count
from pyclassifiability.models.training import FEWEST_PER_CLASS, Study
from pyclassifiability.resampling.fold_tables import folds_from_table
from pyclassifiability.resampling.folds import Folds, leave_one_out, leave_two_out, stratified

GivenFolds = pd.DataFrame | str | PathLike[str]

_MOST_FOR_LEAVE_TWO_OUT = 100
_DEFAULT_REPEATS, _MOST_REPEATS = 100, 10_000
_DEFAULT_K = 10


def choose_folds(
    study: Study, given: GivenFolds | None, scheme: str | None, k: int | None, repeats: int | None
) -> Folds:
    if given is None:
        folds = _drawn(study, scheme, k, repeats)
    elif (scheme, k, repeats) == (None, None, None):
        folds = _given(study, given)
    else:
        raise InputError("Given folds fix the scheme, k and repeats. Leave those options out.")
    if folds.fewest_in_training(study.poor) < FEWEST_PER_CLASS:
        raise InputError(
            f"A fold leaves fewer than {FEWEST_PER_CLASS} patients of one class to train on. "
            "Use smaller folds."
        )
    return folds


def _drawn(study: Study, scheme: str | None, k: int | None, repeats: int | None) -> Folds:
    patients = len(study.poor)
    if scheme is None:
        small = patients <= _MOST_FOR_LEAVE_TWO_OUT and k is None
        scheme = "leave-two-out" if small else "k-fold"
    require_choice("scheme", scheme, SCHEMES)
    if k is not None and scheme != "k-fold":
        raise InputError(f"k belongs to the k-fold scheme, not to {scheme}. Leave one out.")
    if scheme == "leave-one-out":
        return leave_one_out(patients)
    repeats = _DEFAULT_REPEATS if repeats is None else repeats
    require_count("repeats", repeats, least=1, most=_MOST_REPEATS)
    if scheme == "leave-two-out":
        return leave_two_out(patients, repeats, study.seed)
    k = _DEFAULT_K if k is None else k
    require_count("k", k, least=2, most=patients)
    return stratified(study.poor, k, repeats, study.seed)


def _given(study: Study, given: GivenFolds) -> Folds:
    if isinstance(given, pd.DataFrame):
        folds = folds_from_table(given, study.samples, "The folds table")
    else:
        folds = folds_from_table(read_table(given), study.samples, str(given))
    for number, assigned in zip(folds.repeat_numbers, folds.assignment, strict=True):
        if len(set(study.poor[assigned > 0])) < 2:
            raise InputError(
                f"Repeat {number} holds out patients of one class only, so it has no balanced "
                "error. Give folds that belong together the same repeat number."
            )
    return folds
