"""Scoring only what a verdict needs, so that many markers can be compared in little time."""

from pyclassifiability.analyses.risks.scoring import Scores, Scoring
from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.evaluation import Repeat
from pyclassifiability.measures.accuracy import brier_of
from pyclassifiability.measures.discrimination import Pairs, SortedScores
from pyclassifiability.measures.sample import Sample


class DecidingScoring(Scoring):
    """The measure that decides, and the Brier score."""

    def score(self, repeat: Repeat, outcome: Outcome, weights: Floats) -> Scores:
        scored = outcome.take(repeat.rows)
        sample = Sample(
            scored.status, scored.time, self.horizon, weights[repeat.rows], repeat.folds
        )
        scores: Scores = {}
        for name, risk, score in zip(repeat.models, repeat.risk, repeat.score, strict=True):
            scores["brier", name] = brier_of(sample, risk)
            if outcome.kind == "time to event":
                scores["c_index", name] = Pairs(sample, score).harrell()
            else:
                scores["auc", name] = SortedScores(sample, score).auc(sample.cases, sample.controls)
        return self._with_gains(scores)
