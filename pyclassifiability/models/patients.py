"""What goes into a fitted model, and what comes out."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Patients:
    """One row for each patient: clinical numbers and factor codes, and log expression."""

    clinical: Floats
    expression: Floats

    def __len__(self) -> int:
        return len(self.clinical)

    def take(self, rows: Ints | Bools) -> "Patients":
        return Patients(self.clinical[rows], self.expression[rows])

    def with_variable(self, values: Floats) -> "Patients":
        """The same patients with one more clinical column, the last."""
        return Patients(np.column_stack([self.clinical, values]), self.expression)


@dataclass(frozen=True)
class Prediction:
    """Each patient's class, and probability of poor prognosis.

    ``unseen_level`` says that some patient has a factor level that the fit did not see.
    """

    poor: Bools
    probability: Floats
    unseen_level: bool = False


def expit(log_odds: Floats) -> Floats:
    """The logistic function; SciPy's would slow the start of ``predict`` and of each worker."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def balanced_weights(poor: Bools) -> Floats:
    """Weights that average 1 and give both classes the same total."""
    return np.where(poor, 0.5 / poor.mean(), 0.5 / (1 - poor.mean()))
