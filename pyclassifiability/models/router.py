"""The clinical variable that best predicts the gene classifier's errors."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.logistic import Logistic
from r_bridge import logistic as r

# Differences below this, in AIC or in probability, are glm's convergence and not evidence.
_TOLERANCE = 1e-8


class Router(msgspec.Struct, frozen=True):
    """Hard where the probability of an error is above ``cut``. With no model, nobody is hard.

    ``aic_gain`` is how far the model's AIC lies below that of a model with no variable.
    """

    errors: Logistic | None = None
    cut: float = 1.0
    aic_gain: float = 0.0

    @property
    def variable(self) -> int | None:
        """The router's position among the clinical variables."""
        return None if self.errors is None else self.errors.coding.columns[0].index

    def hard(self, clinical: Floats) -> Bools:
        if self.errors is None:
            return np.zeros(len(clinical), dtype=bool)
        return self.errors.probability(clinical) > self.cut + _TOLERANCE

    def in_words(self, variables: Sequence[Variable], clinical: Floats) -> str:
        """The rule as it applies to these patients, such as "hard when grade > 2.4"."""
        hard = self.hard(clinical)
        if self.errors is None or self.variable is None or not hard.any():
            return "no patient is hard"
        if hard.all():
            return "every patient is hard"
        variable, values = variables[self.variable], clinical[:, self.variable]
        if variable.levels is not None:
            levels = [variable.levels[int(code)] for code in np.unique(values[hard])]
            return f"hard when {variable.name} is {' or '.join(levels)}"
        intercept, slope = self.errors.coefficients
        cut = self.cut + _TOLERANCE
        threshold = (math.log(cut / (1 - cut)) - intercept) / slope
        return f"hard when {variable.name} {'>' if slope > 0 else '<'} {_brief(threshold, values)}"


def fit_router(coding: Coding, clinical: Floats, wrong: Bools, cut: float | None) -> Router:
    """The one-variable ``glm`` of ``wrong`` with the smallest AIC; the earlier variable on a tie.

    Without a fixed ``cut``, it is the error rate.
    """
    if not (wrong.any() and coding.columns):
        return Router()
    fit, gain = r.best_single_glm(coding.codes(clinical), coding.level_counts, wrong, _TOLERANCE)
    return Router(Logistic.from_r(fit, coding), float(wrong.mean() if cut is None else cut), gain)


def _brief(threshold: float, values: Floats) -> str:
    """The threshold with as few digits as leave every one of these values on its own side."""
    sides = np.sign(values - threshold)
    for digits in range(len(f"{abs(threshold):.0f}") + 1, 17):
        text = f"{threshold:.{digits}g}"
        if np.array_equal(np.sign(values - float(text)), sides):
            return text
    return repr(threshold)
