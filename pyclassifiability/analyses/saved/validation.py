"""How a two-class model did on an independent cohort."""

import math
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from pyclassifiability import measures
from pyclassifiability.analyses.result import Result
from pyclassifiability.analyses.saved.model import SavedModel
from pyclassifiability.arrays import Bools
from pyclassifiability.measures import Estimate
from pyclassifiability.models.patients import Prediction


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Validation(Result):
    """A saved two-class model, unchanged, on patients who were not in training.

    Attributes
    ----------
    model
        The saved model.
    measures
        ``measure, model, apparent, validated, lower, upper``, with 95% intervals, for
        ``balanced_error``, ``error``, ``sensitivity`` (of poor prognosis), ``specificity`` and
        ``auc``. ``apparent`` is empty.
    predictions
        ``sample, truth, prediction, probability, route``; class 1 is poor.
    """

    analysis: ClassVar[str] = "validate"

    model: SavedModel
    measures: pd.DataFrame
    predictions: pd.DataFrame

    def summary(self) -> str:
        """Each measure with its interval."""
        heading = (
            f"Model '{self.model.name}' on {len(self.cohort)} new patients "
            f"({self.cohort.outcome!s}), with 95% intervals:"
        )
        rows = self.measures[["measure", "validated", "lower", "upper"]].itertuples(index=False)
        lines = [f"  {name.replace('_', ' '):<16}{Estimate(*values)}" for name, *values in rows]
        return "\n".join([heading, *lines])


def measure_table(name: str, poor: Bools, prediction: Prediction) -> pd.DataFrame:
    sensitivity = measures.sensitivity(poor, prediction.poor)
    specificity = measures.specificity(poor, prediction.poor)
    estimates = {
        "balanced_error": _balanced_error(sensitivity, specificity),
        "error": measures.error_rate(poor, prediction.poor),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "auc": measures.auc(poor, prediction.probability),
    }
    return pd.DataFrame(
        [(key, name, math.nan, it.value, it.lower, it.upper) for key, it in estimates.items()],
        columns=["measure", "model", "apparent", "validated", "lower", "upper"],
    )


def _balanced_error(*classes: Estimate) -> Estimate:
    """Newcombe's square-and-add of the two classes' Wilson intervals."""
    error = 1 - sum(accuracy.value for accuracy in classes) / 2
    below = math.hypot(*(accuracy.upper - accuracy.value for accuracy in classes)) / 2
    above = math.hypot(*(accuracy.value - accuracy.lower for accuracy in classes)) / 2
    return Estimate(error, error - below, error + above)
