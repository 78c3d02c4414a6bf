"""A marker built from genes, and its pre-validated values."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.cohort.outcomes import EVENT, Outcome, OutcomeKind
from pyclassifiability.models.dlda import Dlda, DldaTraining
from pyclassifiability.models.expression import score_scale
from pyclassifiability.models.inner_resampling import deal
from pyclassifiability.models.ranking import GeneRanking
from pyclassifiability.models.risk.cox_screen import cox_z
from pyclassifiability.models.risk.model import CoxScore

_INNER_FOLDS = 10
# Genes that differ only by floating-point noise must tie.
_DECIMALS = 8


def default_gene_count(kind: OutcomeKind) -> int:
    return 1000 if kind == "two classes" else 100


@dataclass(frozen=True)
class GeneScorer:
    """DLDA for two classes, and otherwise the Cox score. Training rows may repeat."""

    ranking: GeneRanking
    outcome: Outcome

    def fit(self, rows: Ints) -> Dlda | CoxScore:
        """The score of these patients."""
        if self.outcome.time is None:
            return self._dlda(rows).fit()
        return self._cox_scores(self.outcome.time, [rows])[0]

    def prevalidate(self, rows: Ints, seed: int) -> tuple[Dlda | CoxScore, Floats]:
        """The score of these patients, and each one's value from a fit without any copy of them."""
        if self.outcome.time is None:
            training = self._dlda(rows)
            dlda, values = training.fit(), training.leave_one_out()
            # Log odds run to thousands. One divisor for all gives readable coefficients.
            scale = score_scale(values)
            return Dlda(dlda.genes, dlda.weights / scale, dlda.midpoints), values / scale
        folds = self.inner_folds(rows, seed)
        held_out = [folds == fold for fold in np.unique(folds)]
        whole, *inner = self._cox_scores(self.outcome.time, [rows, *(rows[~h] for h in held_out)])
        values = np.empty(len(rows))
        for score, held in zip(inner, held_out, strict=True):
            values[held] = self.values(score, rows[held])
        return whole, values

    def inner_folds(self, rows: Ints, seed: int) -> Ints:
        """Each row's fold for pre-validating a Cox score; all copies of a patient share one."""
        patients, copy_of = np.unique(rows, return_inverse=True)
        draws = np.random.default_rng(seed).random(len(patients))
        return deal(self.outcome.status[patients], draws, _INNER_FOLDS)[copy_of]

    def values(self, score: Dlda | CoxScore, rows: Ints) -> Floats:
        """These patients' scores, without copying the genes that it does not read."""
        narrowed = msgspec.structs.replace(score, genes=np.arange(len(score.genes)))
        return narrowed.score(self.ranking.values(rows, score.genes))

    def _dlda(self, rows: Ints) -> DldaTraining:
        return DldaTraining(self.ranking, rows, self.outcome.status[rows] == EVENT)

    def _cox_scores(self, time: Floats, training_sets: Sequence[Ints]) -> list[CoxScore]:
        expression, scores = self.ranking.expression, []
        for rows, z in zip(
            training_sets, cox_z(expression, time, self.outcome.status, training_sets), strict=True
        ):
            strongest = np.argsort(-np.abs(z).round(_DECIMALS), kind="stable")[: self.ranking.count]
            genes = np.sort(strongest[z[strongest] != 0])
            values = self.ranking.values(rows, genes)
            means = values.mean(axis=0)
            weights = z[genes] / values.std(axis=0, ddof=1)
            spread = float(np.std((values - means) @ weights, ddof=1)) or 1.0
            scores.append(CoxScore(genes, weights / spread, means))
        return scores
