"""One training set, and the parts that its models share. Each part is computed once, on demand."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.dlda import DldaTraining
from pyclassifiability.models.expression import ExpressionModel, calibration_slope
from pyclassifiability.models.inner_resampling import inner_training_sets
from pyclassifiability.models.logistic import Logistic, fit_stepwise
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.plugins import ClinicalPlugin, PluginTraining
from pyclassifiability.models.ranking import GeneRanking
from pyclassifiability.models.router import Router, fit_router
from pyclassifiability.models.settings import Settings

# Leave-one-out inside a training set must leave a patient of each class.
FEWEST_PER_CLASS = 2
_FEWEST_PER_CLASS_IN_GROUP = 3
# Easy and hard groups recur from fold to fold in a small cohort, and hardly ever in a large one.
# Remembering training sets up to this many patients in all takes at most about 20 MB.
_REMEMBERED_PATIENTS = 25_000
_SETS_IN_A_FOLD = 4


class Study:
    """A two-class cohort as arrays, with the settings and seed of its fits."""

    def __init__(
        self,
        samples: Sequence[str],
        variables: Sequence[Variable],
        patients: Patients,
        poor: Bools,
        settings: Settings,
        seed: int,
    ) -> None:
        self.samples, self.variables = tuple(samples), tuple(variables)
        self.patients, self.poor = patients, poor
        self.settings, self.seed = settings, seed
        self.is_factor = [variable.levels is not None for variable in variables]
        moderated = settings.ranking == "moderated-t"
        self.ranking = GeneRanking(patients.expression, settings.n_genes, moderated)
        remembered = _REMEMBERED_PATIENTS // max(len(poor), 50) + _SETS_IN_A_FOLD
        self._remembered = lru_cache(remembered)(self._training_set)
        self._last_shuffled: tuple[int, Study, Ints] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Study, (
            self.samples,
            self.variables,
            self.patients,
            self.poor,
            self.settings,
            self.seed,
        )

    def training_set(self, rows: Ints) -> "TrainingSet":
        """These patients, with whatever has been fitted to them before."""
        return self._remembered(rows.astype(np.int64).tobytes())

    def shuffled(self, permutation: int) -> "tuple[Study, Ints]":
        """The study with its outcomes moved to other patients, and the row that each moved to."""
        last = self._last_shuffled
        if last is None or last[0] != permutation:
            if last is not None:
                # A study and its training sets refer to each other, so they would linger.
                last[1]._remembered.cache_clear()
            moved_to = np.random.default_rng([self.seed, permutation]).permutation(len(self.poor))
            poor = self.poor[np.argsort(moved_to)]
            study = Study(
                self.samples, self.variables, self.patients, poor, self.settings, self.seed
            )
            study.ranking = self.ranking
            last = self._last_shuffled = permutation, study, moved_to
        return last[1:]

    def whole(self) -> "TrainingSet":
        return self.training_set(np.arange(len(self.poor)))

    def _training_set(self, key: bytes) -> "TrainingSet":
        return TrainingSet(self, np.frombuffer(key, dtype=np.int64))


class TrainingSet:
    """Some of a study's patients. No outcome but theirs is read."""

    def __init__(self, study: Study, rows: Ints) -> None:
        self.study, self.rows = study, rows
        self.settings, self.poor = study.settings, study.poor[rows]

    def group(self, members: Bools) -> "TrainingSet | None":
        """Some of these patients, unless one class has too few among them to fit a model."""
        if np.bincount(self.poor[members], minlength=2).min() < _FEWEST_PER_CLASS_IN_GROUP:
            return None
        return self.study.training_set(self.rows[members])

    @property
    def clinical(self) -> Floats:
        return self.study.patients.clinical[self.rows]

    @cached_property
    def seed(self) -> int:
        """A seed for R that depends on the run's seed and these patients' ids alone."""
        ids = "\n".join(sorted(self.study.samples[row] for row in self.rows.tolist()))
        digest = hashlib.sha256(f"{self.study.seed}\n{ids}".encode()).digest()
        return int.from_bytes(digest[:4]) >> 1

    @cached_property
    def coding(self) -> Coding:
        return Coding.learn(self.clinical, self.study.is_factor)

    @property
    def expression_model(self) -> ExpressionModel:
        return self._gene_fits[0]

    @property
    def prevalidated_scores(self) -> Floats:
        """Each patient's gene score from a fit on all the others."""
        return self._gene_fits[1]

    @cached_property
    def clinical_model(self) -> Logistic | ClinicalPlugin:
        return self.fit_clinical(self.coding, self.clinical)

    @cached_property
    def router(self) -> Router:
        return fit_router(self.coding, self.clinical, self.wrong, self.settings.hard_above)

    @cached_property
    def wrong(self) -> Bools:
        """Whom the gene classifier gets wrong, in over half of the fits that hold them out."""
        if self.settings.errors_from == "leave-one-out":
            return np.asarray((self.prevalidated_scores > 0) != self.poor)
        lead = np.zeros(len(self.rows))
        for inner in inner_training_sets(self.poor, self.settings, self.seed):
            held_out = np.setdiff1d(np.arange(len(self.rows)), inner)
            if len(held_out):
                scorer = self._gene_training(self.rows[inner]).fit()
                scores = scorer.score(self.study.patients.expression[self.rows[held_out]])
                lead[held_out] += np.where((scores > 0) != self.poor[held_out], 1, -1)
        return lead > 0

    def fit_clinical(self, coding: Coding, clinical: Floats) -> Logistic | ClinicalPlugin:
        """Stepwise logistic regression, or the classifier that replaces it."""
        template = self.settings.clinical_classifier
        if template is None or not coding.columns:
            return fit_stepwise(coding, clinical, self.poor, self.settings)
        return ClinicalPlugin.fit(coding, clinical, self.poor, template, self.seed)

    @cached_property
    def _gene_fits(self) -> tuple[ExpressionModel, Floats]:
        training = self._gene_training(self.rows)
        scores = training.leave_one_out()
        return ExpressionModel(training.fit(), calibration_slope(scores, self.poor)), scores

    def _gene_training(self, rows: Ints) -> DldaTraining | PluginTraining:
        ranking, poor = self.study.ranking, self.study.poor[rows]
        if self.settings.gene_classifier is None:
            return DldaTraining(ranking, rows, poor)
        return PluginTraining(ranking, rows, poor, self.settings.gene_classifier, self.seed)
