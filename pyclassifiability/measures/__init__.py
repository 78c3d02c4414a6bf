"""Measures of predictive accuracy, as plain functions of outcomes and predictions.

Each takes ``event`` first: 1 for the event or poor class and 0 otherwise; with ``time``, 2 is a
competing event. Higher scores mean higher risk, and nothing is flipped to look better. None
starts R. Intervals are for fixed predictions on patients whom the model has not seen; unless a
function says otherwise, they come from a seeded Bayesian bootstrap of the patients.
"""

from pyclassifiability.measures.accuracy import brier, explained_variation, inaccuracy
from pyclassifiability.measures.calibration import (
    calibration_curve,
    calibration_slope,
    observed_expected,
)
from pyclassifiability.measures.classification import (
    error_rate,
    net_benefit,
    sensitivity,
    specificity,
)
from pyclassifiability.measures.concordance import c_index, cpe, uno_c
from pyclassifiability.measures.estimate import Estimate
from pyclassifiability.measures.incidence import cumulative_incidence
from pyclassifiability.measures.reclassification import idi, nri
from pyclassifiability.measures.roc import auc, integrated_auc, roc_curve

__all__ = [
    "Estimate",
    "auc",
    "brier",
    "c_index",
    "calibration_curve",
    "calibration_slope",
    "cpe",
    "cumulative_incidence",
    "error_rate",
    "explained_variation",
    "idi",
    "inaccuracy",
    "integrated_auc",
    "net_benefit",
    "nri",
    "observed_expected",
    "roc_curve",
    "sensitivity",
    "specificity",
    "uno_c",
]
