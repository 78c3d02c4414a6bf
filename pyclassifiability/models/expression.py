"""The gene classifier: a score, and a probability calibrated on pre-validated scores."""

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.models.dlda import Dlda
from pyclassifiability.models.patients import Patients, Prediction, balanced_weights, expit
from pyclassifiability.models.plugins import GenePlugin

# Both are on the scale of scores with a root mean square of 1.
_SLOPE_PRIOR_SD = 2.0
_SMALLEST_SLOPE = 1e-3


class ExpressionModel(msgspec.Struct, frozen=True, tag="expression"):
    """Poor where the score is above 0."""

    scorer: Dlda | GenePlugin
    slope: float
    problems: tuple[str, ...] = ()

    def predict(self, patients: Patients) -> Prediction:
        score = self.scorer.score(patients.expression)
        return Prediction(score > 0, expit(self.slope * score))


def score_scale(scores: Floats) -> float:
    """The root mean square of the scores, or 1 if they are all 0."""
    return float(np.sqrt(np.mean(scores**2))) or 1.0


def calibration_slope(scores: Floats, poor: Bools) -> float:
    """The slope of a class-balanced logistic regression through 0, penalised and kept positive."""
    scale = score_scale(scores)
    margins = np.where(poor, scores, -scores) / scale
    weighted, penalty = balanced_weights(poor) * margins, _SLOPE_PRIOR_SD**-2
    slope, step = 0.0, np.inf
    # Curvature is greatest at 0, so Newton's steps from there never overshoot.
    while abs(step) > 1e-10:
        miss = expit(-slope * margins)
        curvature = (weighted * margins) @ (miss * (1 - miss)) + penalty
        step = float((weighted @ miss - penalty * slope) / curvature)
        slope += step
    return max(slope, _SMALLEST_SLOPE) / scale
