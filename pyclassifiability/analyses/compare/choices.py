"""The models and folds that follow from the options of a comparison."""

from typing import Any

from pyclassifiability.analyses.compare.options import CompareOptions
from pyclassifiability.analyses.study import (
    centre_splits,
    check_learners,
    check_training_sets,
    fates,
    folds_to_score,
    users_splits,
)
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.learners import catalogue
from pyclassifiability.learners.training import Learner, Study
from pyclassifiability.options import (
    refuse_given,
)
from pyclassifiability.resampling import splits as draw
from pyclassifiability.resampling.fold_tables import GIVEN

_MOST_FOR_LEAVE_TWO_OUT = 100
_DEFAULT_REPEATS, _DEFAULT_K = 100, 10
# Over time, each patient is held out until about this many predictions are made. The luck of the
# folds matters less the larger the cohort.
_K_OVER_TIME, _PREDICTIONS_OVER_TIME, _FEWEST_REPEATS, _MOST_REPEATS = 5, 6000, 3, 20
_SMALLEST_FOLD, _MOST_FOR_WHOM = 5, 5


def chosen_learners(
    chosen: CompareOptions, switches: dict[str, Any], cohort: Cohort
) -> dict[str, Learner]:
    """Return the models to compare, by name, once the cohort is known to suit them."""
    models = chosen.models
    if models is None:
        models = tuple(catalogue.default_models(cohort.outcome.kind))
    if not models:
        raise InputError("Name at least one model in --models.")
    learners = catalogue.make_learners(models, switches)
    catalogue.refuse_idle(switches, learners)
    check_learners(learners, cohort)
    return learners


def chosen_splits(chosen: CompareOptions, given: dict[str, Any], study: Study) -> draw.Splits:
    """Return the folds that the options ask for, or those that suit the cohort."""
    if chosen.folds is not None:
        refuse_given(given, ["scheme", "k", "repeats"], "beside --folds, which fixes it")
        return users_splits(chosen.folds, study)
    if study.centres is not None:
        refuse_given(given, ["scheme"], "beside --centre, which holds out whole centres")
        return centre_splits(study, chosen.k, chosen.repeats)
    if study.outcome.time is not None:
        return _splits_over_time(chosen, study)
    small = len(study) <= _MOST_FOR_LEAVE_TWO_OUT and chosen.k is None
    scheme = chosen.scheme or ("leave-two-out" if small else "k-fold")
    repeats = draw.generators(chosen.seed, chosen.repeats or _DEFAULT_REPEATS, one_stream=True)
    if scheme == "k-fold":
        if (k := chosen.k or _DEFAULT_K) > len(study):
            raise InputError(f"--k is {k}, and there are only {len(study)} patients.")
        splits = draw.k_fold(study.outcome.status, k, repeats)
    elif scheme == "leave-two-out":
        refuse_given(given, ["k"], f"on {scheme}")
        splits = draw.leave_two_out(len(study), repeats)
    else:
        refuse_given(given, ["k", "repeats"], f"on {scheme}")
        splits = draw.leave_one_out(len(study))
    return check_training_sets(splits, study)


def _splits_over_time(chosen: CompareOptions, study: Study) -> draw.Splits:
    if chosen.scheme not in (None, "k-fold"):
        raise InputError(
            f"Over time, patients are ranked within a fold, which {chosen.scheme} leaves too "
            "small. Leave out --scheme."
        )
    repeats = min(max(_PREDICTIONS_OVER_TIME // len(study), _FEWEST_REPEATS), _MOST_REPEATS)
    generators = draw.generators(chosen.seed, chosen.repeats or repeats, one_stream=False)
    return check_training_sets(folds_to_score(study, chosen.k or _K_OVER_TIME, generators), study)


def for_whom_splits(splits: draw.Splits, study: Study) -> draw.Splits:
    """Return a few repeats. Folds too small to rank a subgroup's patients give way to fifths."""
    count = min(1 + len(splits.folds) // 10, _MOST_FOR_WHOM)
    if (
        splits.scheme == GIVEN
        or splits.centres is not None
        or len(study) >= _SMALLEST_FOLD * len(splits.first(1).keys())
    ):
        return splits.first(count)
    return draw.k_fold(
        fates(study), _K_OVER_TIME, draw.generators(study.seed, count, one_stream=False)
    )
