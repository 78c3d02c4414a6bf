"""R's random forest on clinical variables."""

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.memory import release_freed_memory
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.patients import Patients, Prediction
from pyclassifiability.models.problems import Problem
from r_bridge import forest as r
from r_bridge.session import collect_garbage

_LARGE_FOREST_BYTES = 10_000_000


class Forest(msgspec.Struct, frozen=True, tag="forest"):
    """Poor where the share of votes exceeds ``cut``. With no trees, all get the prevalence."""

    coding: Coding
    trees: bytes | None
    prevalence: float
    cut: float = 0.5

    @property
    def problems(self) -> tuple[str, ...]:
        return (Problem.NO_VARIATION.value,) if self.trees is None else ()

    def predict(self, patients: Patients) -> Prediction:
        if self.trees is None:
            votes = np.full(len(patients), self.prevalence)
        else:
            codes = self.coding.codes(patients.clinical)
            votes = r.forest_votes(self.trees, codes, self.coding.level_counts)
            _free_copies(self.trees)
        return Prediction(
            votes > self.cut, votes, self.coding.meets_unseen_level(patients.clinical)
        )


def fit_forest(coding: Coding, clinical: Floats, poor: Bools, seed: int) -> Forest:
    """``randomForest`` with its defaults."""
    trees = None
    if coding.columns:
        trees = r.grow_forest(coding.codes(clinical), coding.level_counts, poor, seed)
        _free_copies(trees)
    return Forest(coding, trees, float(poor.mean()))


def _free_copies(trees: bytes) -> None:
    """R's copies of a large forest would otherwise add to the peak memory of the next model."""
    if len(trees) > _LARGE_FOREST_BYTES:
        collect_garbage()
        release_freed_memory()
