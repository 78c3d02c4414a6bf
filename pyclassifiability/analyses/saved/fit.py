"""Fitting one two-class model to a whole cohort, to keep."""

from dataclasses import asdict
from typing import Any

from pyclassifiability.analyses.saved.model import SavedModel, freeze
from pyclassifiability.analyses.saved.parts import UNSAVABLE
from pyclassifiability.analyses.study import study_of
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.errors import InputError
from pyclassifiability.models.catalogue import MODELS
from pyclassifiability.models.settings import Settings
from r_bridge.session import versions


def fit(cohort: Cohort, model: str = "multistep", *, seed: int = 1, **switches: Any) -> SavedModel:
    """Fit a model to all of a cohort's patients, ready to be saved and applied to others.

    Parameters
    ----------
    cohort
        A cohort with two classes.
    model
        Any model of `compare` but "forest".
    seed, **switches
        As for `compare`.
    """
    settings = Settings(**switches)
    plugins = settings.gene_classifier, settings.clinical_classifier
    if model == "forest" or any(plugin is not None for plugin in plugins):
        raise InputError(UNSAVABLE)
    study = study_of(cohort, settings, seed, [model])
    fitted = MODELS[model](study.whole())
    return freeze(fitted, cohort, model, {"seed": seed, **asdict(settings)}, versions())
