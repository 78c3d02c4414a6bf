"""What a learner is, and the training set that it is fitted to."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.cohort.outcomes import OUTCOME_KINDS, Outcome, OutcomeKind
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.learners.design import Design, Form, GeneScore, Patients
from pyclassifiability.learners.model import Model

Fitted = TypeVar("Fitted", covariant=True)

# Leave-one-out inside a training set must leave a patient of each class.
FEWEST_PER_CLASS = 2
# Easy and hard groups recur from fold to fold in a small cohort, and hardly ever in a large one.
# Remembering training sets up to this many patients in all takes at most about 20 MB.
_REMEMBERED_PATIENTS = 25_000
_SETS_IN_A_FOLD = 4


class Learner(msgspec.Struct, frozen=True):
    """A way to fit a model. Its fields are its options, declared as in `pyclassifiability.options`.

    A field may be another struct of options, which learners then have in common.

    Attributes
    ----------
    name, label, phrase, colour
        What it is called in options and tables; in figures; in a sentence; and its colour.
    outcomes
        The kinds of outcome that it can be fitted to.
    reads_genes, reads_variables
        Whether it needs an expression table, and whether it needs a clinical variable.
    by_default
        Whether ``compare`` runs it unasked.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    phrase: ClassVar[str] = ""
    colour: ClassVar[str] = "#5f6b76"
    outcomes: ClassVar[tuple[OutcomeKind, ...]] = OUTCOME_KINDS
    reads_genes: ClassVar[bool] = True
    reads_variables: ClassVar[bool] = True
    by_default: ClassVar[bool] = False

    def fit(self, training: "TrainingSet") -> Model:
        raise NotImplementedError

    def methods(self, study: "Study") -> list[str]:
        """Return its sentences for a report's methods. Those that learners share appear once."""
        return [f"{self.label}: {(type(self).__doc__ or '').splitlines()[0]}"]


class Fitter(Protocol[Fitted]):
    """A learner or a part of one. Equal ones share their fit."""

    def fit(self, training: "TrainingSet") -> Fitted: ...


class Prevalidated(NamedTuple):
    """A training set's gene score, and each patient's value of it from a fit without them."""

    score: GeneScore
    values: Floats


class GeneScorer(Protocol):
    """A way to make a gene score. Equal ones share their work."""

    def fit(self, training: "TrainingSet") -> GeneScore: ...

    def prevalidate(self, training: "TrainingSet") -> Prevalidated: ...

    def selected(self, training: "TrainingSet") -> Ints:
        """Return the genes that it keeps or, if it keeps them all, the leading ones."""

    def methods(self, study: "Study") -> str: ...


@dataclass(frozen=True, eq=False)
class Study:
    """A cohort as arrays, with the choices that are made before any outcome is seen.

    Attributes
    ----------
    variables
        The columns of ``patients.clinical``: the clinical variables, and then ``markers`` more.
    horizon
        The time at which risk is predicted. None for two classes.
    forms
        How those variables that are not plain numbers or factors enter a regression, by name.
    """

    samples: tuple[str, ...]
    variables: tuple[Variable, ...]
    patients: Patients
    outcome: Outcome
    seed: int
    horizon: float | None = None
    markers: int = 0
    forms: dict[str, Form] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out what is remembered, which each worker finds for itself."""
        return Study, tuple(getattr(self, each.name) for each in fields(self))

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def clinical_variables(self) -> tuple[Variable, ...]:
        return self.variables[: len(self.variables) - self.markers]

    @property
    def gene_count(self) -> int:
        return int(self.patients.expression.shape[1])

    @cached_property
    def gene_range(self) -> tuple[Floats, Floats]:
        """Each gene's lowest and highest value."""
        return self.patients.expression.min(axis=0), self.patients.expression.max(axis=0)

    def form(self, position: int) -> Form:
        variable = self.variables[position]
        return self.forms.get(variable.name, "linear" if variable.levels is None else "factor")

    def training_set(self, rows: Ints) -> "TrainingSet":
        """Return these patients, who may repeat, with whatever was fitted to them before."""
        found: TrainingSet = self._remembered(rows.astype(np.int64).tobytes())
        return found

    def whole(self) -> "TrainingSet":
        return self.training_set(np.arange(len(self)))

    def shuffled(self, permutation: int) -> "tuple[Study, Ints]":
        """Return the study with its outcomes moved to other patients, and where each moved to."""
        if permutation not in self._last_shuffled:
            for study, _ in self._last_shuffled.values():
                # A study and its training sets refer to each other, so they would linger.
                study._remembered.cache_clear()
            moved_to = np.random.default_rng([self.seed, permutation]).permutation(len(self))
            study = replace(self, outcome=self.outcome.take(np.argsort(moved_to)))
            self._last_shuffled.clear()
            self._last_shuffled[permutation] = study, moved_to
        return self._last_shuffled[permutation]

    @cached_property
    def _last_shuffled(self) -> "dict[int, tuple[Study, Ints]]":
        return {}

    @cached_property
    def _remembered(self) -> Any:
        def training_set(rows: bytes) -> TrainingSet:
            return TrainingSet(self, np.frombuffer(rows, dtype=np.int64))

        return lru_cache(_REMEMBERED_PATIENTS // max(len(self), 50) + _SETS_IN_A_FOLD)(training_set)


class TrainingSet:
    """Some of a study's patients. A learner reads their ``outcome``, and nobody else's."""

    def __init__(self, study: Study, rows: Ints) -> None:
        self.study, self.rows = study, rows
        self.outcome = study.outcome.take(rows)
        self._results: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def patients(self) -> Patients:
        return self.study.patients.take(self.rows)

    @cached_property
    def seed(self) -> int:
        """A seed that depends on the run's seed and these patients' ids alone."""
        ids = "\n".join(sorted(self.study.samples[row] for row in self.rows.tolist()))
        digest = hashlib.sha256(f"{self.study.seed}\n{ids}".encode()).digest()
        return int.from_bytes(digest[:4]) >> 1

    @cached_property
    def clinical(self) -> Design:
        """The clinical variables that vary among these patients, without unused levels."""
        design, values = Design(len(self)), self.patients.clinical
        for j in range(len(self.study.clinical_variables)):
            design = design.plus(j, self.study.form(j), values[:, j])
        return design

    def subset(self, chosen: Ints | Bools) -> "TrainingSet":
        """Return some of these patients, chosen by position or by mask."""
        rows = self.rows[chosen]
        return self if np.array_equal(rows, self.rows) else self.study.training_set(rows)

    def fitted(self, part: Fitter[Fitted]) -> Fitted:
        """Return ``part.fit`` of these patients. It is remembered, so that models share it."""
        return self.once(("fit", part), part.fit)

    def prevalidated(self, scorer: GeneScorer) -> Prevalidated:
        """Return ``scorer.prevalidate`` of these patients, which is remembered too."""
        return self.once(("prevalidate", scorer), scorer.prevalidate)

    def once(self, key: object, compute: "Callable[[TrainingSet], Fitted]") -> Fitted:
        """Return what was computed from these patients under this key, or compute it now."""
        if key not in self._results:
            self._results[key] = compute(self)
        result: Fitted = self._results[key]
        return result
