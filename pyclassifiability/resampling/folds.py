"""Which patients each fit holds out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyclassifiability.arrays import Bools, Ints
from pyclassifiability.models.inner_resampling import deal

# Row numbers as big-endian bytes sort as the numbers do, in a tenth of a tuple's memory.
_SORTS_AS_BYTES = ">i4"


@dataclass(frozen=True)
class Folds:
    """For each repeat and patient, the fold that holds them out, from 1; 0 if none does."""

    assignment: Ints
    repeat_numbers: Sequence[int]
    scheme: str

    def __iter__(self) -> Iterator[tuple[int, int, Ints]]:
        """Each fold: its repeat's position, its number and its held-out rows."""
        for repeat, assigned in enumerate(self.assignment):
            for fold in np.unique(assigned[assigned > 0]).tolist():
                yield repeat, fold, np.flatnonzero(assigned == fold)

    @cached_property
    def distinct(self) -> list[tuple[Ints, list[int]]]:
        """Each different held-out set, in sorted order, with the repeats that it occurs in."""
        repeats: dict[bytes, list[int]] = {}
        for repeat, _, rows in self:
            repeats.setdefault(rows.astype(_SORTS_AS_BYTES).tobytes(), []).append(repeat)
        return [(np.frombuffer(key, _SORTS_AS_BYTES), repeats[key]) for key in sorted(repeats)]

    def first(self, repeats: int) -> "Folds":
        return Folds(self.assignment[:repeats], self.repeat_numbers[:repeats], self.scheme)

    def only(self, keys: Sequence[tuple[int, int]]) -> "Folds":
        """Some folds, each given by its repeat's position and its number."""
        assignment = np.zeros_like(self.assignment)
        for repeat, fold in keys:
            assignment[repeat, self.assignment[repeat] == fold] = fold
        return Folds(assignment, self.repeat_numbers, self.scheme)

    def fewest_in_training(self, poor: Bools) -> int:
        """The size of the smallest class in any training set."""
        return min(
            int(members.sum() - np.unique(held[held > 0], return_counts=True)[1].max(initial=0))
            for members in (poor, ~poor)
            for held in self.assignment[:, members]
        )


def leave_one_out(patients: int) -> Folds:
    return Folds(np.arange(1, patients + 1)[None], [1], "leave-one-out")


def leave_two_out(patients: int, repeats: int, seed: int) -> Folds:
    """Random pairs, with one triple if the number of patients is odd."""
    return _dealt(np.zeros(patients, dtype=bool), patients // 2, repeats, seed, "leave-two-out")


def stratified(strata: Bools | Ints, folds: int, repeats: int, seed: int) -> Folds:
    """Folds of near-equal size that share each stratum near-equally."""
    return _dealt(strata, folds, repeats, seed, f"stratified {folds}-fold")


def _dealt(strata: Bools | Ints, folds: int, repeats: int, seed: int, scheme: str) -> Folds:
    generator = np.random.default_rng(seed)
    dealt = [deal(strata, generator.random(len(strata)), folds) + 1 for _ in range(repeats)]
    return Folds(np.array(dealt), range(1, repeats + 1), scheme)
