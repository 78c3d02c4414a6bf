"""What the repeats found, added up as they arrive, so that memory does not grow with them."""

from collections import Counter

import numpy as np

from pyclassifiability.analyses.added_value.estimates import Estimates, OverRepeats, of_one_model
from pyclassifiability.analyses.added_value.options import Validation
from pyclassifiability.analyses.added_value.repeat import Repeat
from pyclassifiability.analyses.added_value.scoring import Scores
from pyclassifiability.measures.intervals import Mean


class Totals:
    """``failures`` are of repeat, fold and reason; the other counts are of fits."""

    def __init__(self, apparent: Scores, validation: Validation, genes: int) -> None:
        self._apparent, self._validation = apparent, validation
        self._measures, self._repeats = OverRepeats(apparent), 0
        self._last_scores: Scores | None = None
        self.fits = 0
        self.risks = Mean()
        self.times_selected = np.zeros(genes, dtype=np.int64)
        self.problems = Counter[tuple[str, str]]()
        self.failures: list[tuple[int, int, str]] = []

    def add(self, repeat: Repeat) -> None:
        self._repeats += 1
        self.fits += repeat.fits
        self.risks.add(repeat.risks)
        for genes in repeat.genes:
            self.times_selected[genes] += 1
        self.problems.update(repeat.problems)
        self.failures += [(self._repeats, *failure) for failure in repeat.failures]
        self._measures.add(repeat)
        self._last_scores = repeat.scores or self._last_scores

    def estimates(self) -> Estimates | None:
        """None if no repeat could be scored."""
        if self._last_scores is None:
            return None
        if self._validation == "split":
            return of_one_model(self._last_scores, self._apparent)
        return self._measures.estimates(bootstrap=self._validation == "bootstrap")
