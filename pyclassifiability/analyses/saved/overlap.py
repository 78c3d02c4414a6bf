"""Recognising training patients in another cohort, from salted hashes alone."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.ids import id_key
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError

# Clinical values can be guessed, so their hashes are kept so short that about one guess in this
# many matches by accident: trying them all does not single out the true ones.
_GUESSES_PER_ACCIDENT = 2**14
_BEYOND_CHANCE = 1e-3
_PAIRINGS = 100_000
_FEWEST_GENES = 5
_BAND_GENES, _BANDS, _EXTREMES = 100, 3, 8


@dataclass(frozen=True)
class Identities:
    """What patients can be recognised by.

    ``deviations`` holds, for each sample that has expression, the model's genes less their
    training medians.
    """

    samples: Sequence[str]
    patients: Sequence[str]
    codes: Floats
    deviations: dict[str, Floats]

    def names(self, row: int) -> set[str]:
        """The patient's ids, other than plain numbers, which any two cohorts may share."""
        keys = {id_key(self.samples[row]), id_key(self.patients[row])}
        return {key for key in keys if not key.isdigit()}

    def numbered_rows(self) -> list[tuple[str, str, str]]:
        """For each sample whose id is a plain number: the id, that number, and its values."""
        return [
            (sample, id_key(sample).lstrip("0"), ",".join(f"{x + 0:.5g}" for x in codes))
            for sample, codes in zip(self.samples, self.codes.tolist(), strict=True)
            if id_key(sample).isdigit()
        ]


class Fingerprints(msgspec.Struct, frozen=True):
    """Salted hashes of the training patients, sorted so that none can be linked to another.

    Attributes
    ----------
    ids, profiles
        Of each id that is not a plain number, and of each expression profile.
    numbers, rows
        Of each id that is a plain number, alone and together with the patient's variables.
    """

    salt: str
    ids: tuple[int, ...] = ()
    profiles: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()
    rows: tuple[int, ...] = ()

    @classmethod
    def of(cls, training: Identities) -> Self:
        # The salt differs between cohorts, yet the same fit gives the same file.
        salt = hashlib.sha256(repr((training.samples, training.codes.tolist())).encode())
        empty = cls(salt.hexdigest()[:32])
        ids = {empty._hash(x) for row in range(len(training.samples)) for x in training.names(row)}
        marks = {empty._hash(x) for row in training.deviations.values() for x in _marks(row)}
        numbered = training.numbered_rows()
        numbers = {empty._hash(number) for _, number, _ in numbered}
        rows = {empty._row_hash(number, values, len(numbers)) for _, number, values in numbered}
        return cls(empty.salt, *(tuple(sorted(each)) for each in (ids, marks, numbers, rows)))

    def refuse_overlap(self, new: Identities) -> list[str]:
        """Raise if any of these patients were in training; otherwise return notes."""
        ids, profiles = set(self.ids), set(self.profiles)
        _refuse(
            "have the id of a training patient",
            [s for i, s in enumerate(new.samples) if ids & set(map(self._hash, new.names(i)))],
            " If they are different people, give them different ids.",
        )
        _refuse(
            "have the expression profile of a training patient",
            [
                s
                for s, row in new.deviations.items()
                if profiles & set(map(self._hash, _marks(row)))
            ],
        )
        return self._check_numbered(new.numbered_rows())

    def _check_numbered(self, numbered: list[tuple[str, str, str]]) -> list[str]:
        numbers, rows = set(self.numbers), set(self.rows)
        shared = [i for i, (_, number, _) in enumerate(numbered) if self._hash(number) in numbers]
        if not shared:
            return []

        def matching(offset: int) -> list[str]:
            """Who matches a training row when given the values of the patient this far on."""
            values = (numbered[(i + offset) % len(numbered)][2] for i in shared)
            return [
                numbered[i][0]
                for i, text in zip(shared, values, strict=True)
                if self._row_hash(numbered[i][1], text, len(numbers)) in rows
            ]

        same = matching(0)
        offsets = range(1, min(len(numbered), _PAIRINGS // len(shared) + 2))
        by_chance = sum(len(matching(offset)) for offset in offsets)
        chance = (by_chance + 1) / (len(offsets) * len(shared) + 1) + 1 / _GUESSES_PER_ACCIDENT
        if _binomial_tail(len(same), len(shared), chance) < _BEYOND_CHANCE:
            _refuse("have both the number and the variables of a training patient", same)
        alike = (
            f" {len(same)} also match in their variables, as chance can explain." if same else ""
        )
        return [
            f"{counted(len(shared), 'id')} also occurred in training, but being plain numbers "
            f"are taken to be other patients.{alike}"
        ]

    def _hash(self, text: str) -> int:
        # 48 bits, which any reader of JSON holds exactly.
        return int.from_bytes(hashlib.sha256(f"{self.salt}{text}".encode()).digest()[:6])

    def _row_hash(self, number: str, values: str, patients: int) -> int:
        return self._hash(f"{number}:{values}") % (patients * _GUESSES_PER_ACCIDENT)


def _marks(deviations: Floats) -> Iterator[str]:
    """Texts of which the same profile gives at least one again, even if it has been rounded."""
    if len(deviations) >= _FEWEST_GENES and deviations.any():
        yield str(np.rint(deviations * 1e4).astype(np.int64).tolist())
    bands = min(_BANDS, len(deviations) // _BAND_GENES)
    for band in range(bands):
        order = np.argsort(deviations[band::bands], kind="stable").tolist()
        yield str((band, sorted(order[:_EXTREMES]), sorted(order[-_EXTREMES:])))


def _binomial_tail(least: int, trials: int, chance: float) -> float:
    """The probability of at least so many successes."""
    if chance >= 1:
        return 1.0
    ways = math.lgamma(trials + 1)
    return sum(
        math.exp(
            (ways - math.lgamma(k + 1) - math.lgamma(trials - k + 1))
            + (k * math.log(chance) + (trials - k) * math.log1p(-chance))
        )
        for k in range(least, trials + 1)
    )


def _refuse(reason: str, samples: list[str], advice: str = "") -> None:
    if samples:
        raise InputError(
            f"Validation needs patients who were not in training, and these {reason}: "
            f"{listed(samples)}. Leave them out, for instance with --where.{advice}"
        )
