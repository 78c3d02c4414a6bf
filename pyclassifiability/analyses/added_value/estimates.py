"""From the scores of many repeats to one validated estimate of each."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.analyses.added_value.repeat import Repeat
from pyclassifiability.analyses.added_value.scoring import Scores
from pyclassifiability.arrays import Floats
from pyclassifiability.measures.intervals import Mean, Median, Replicates


@dataclass(frozen=True)
class Validated:
    """A measure or curve. ``repeats`` counts those in which it was defined."""

    apparent: Floats
    value: Floats
    standard_error: Floats
    repeats: Floats


Estimates = dict[tuple[str, str], Validated]


def of_one_model(scores: Scores, apparent: Scores | None = None) -> Estimates:
    """For a fixed model on new patients, whose sampling is then all the error that there is."""
    estimates = {}
    for key, replicates in scores.items():
        value = replicates[..., 0]
        missing = np.full_like(value, np.nan)
        estimates[key] = Validated(
            apparent=missing if apparent is None else apparent[key][..., 0],
            value=value,
            standard_error=replicates[..., 1:].std(axis=-1, ddof=1)
            if replicates.shape[-1] > 1
            else missing,
            repeats=1.0 - np.isnan(value),
        )
    return estimates


class OverRepeats:
    """The mean over repeats; or, given their ``own_scores``, the apparent value less optimism."""

    def __init__(self, apparent: Scores) -> None:
        self._apparent = {key: scores[..., 0] for key, scores in apparent.items()}
        # A fit whose predictions hardly vary can have any slope at all.
        self._values: dict[tuple[str, str], Mean | Median] = {
            key: Median() if key[0] == "calibration_slope" else Mean() for key in apparent
        }
        self._replicates: dict[tuple[str, str], Replicates] = {}
        self._repeats, self._fits, self._cohorts_scored = 0, 0, 0.0

    def add(self, repeat: Repeat) -> None:
        if repeat.scores is None:
            return
        self._repeats += 1
        self._fits += repeat.fits
        self._cohorts_scored += repeat.scored / len(repeat.risks)
        for key, average in self._values.items():
            scores = repeat.scores[key]
            value = scores[..., 0]
            if repeat.own_scores is not None:
                value = self._apparent[key] - (repeat.own_scores[key][..., 0] - value)
            average.add(value)
            if scores.shape[-1] > 1:
                self._replicates.setdefault(key, Replicates(type(average))).add(scores)

    def estimates(self, *, bootstrap: bool) -> Estimates:
        shares = self._cohorts_scored / self._repeats, self._cohorts_scored / self._fits
        estimates: Estimates = {}
        for key, average in self._values.items():
            value = average.value()
            if key[1] == "gain" and (key[0], "combined") in estimates:
                value = estimates[key[0], "combined"].value - estimates[key[0], "clinical"].value
            standard_error = np.full_like(value, np.nan)
            if key in self._replicates:
                widening = _widening(*key, bootstrap=bootstrap)
                standard_error = self._replicates[key].standard_error(*shares) * widening
            estimates[key] = Validated(self._apparent[key], value, standard_error, average.count)
        return estimates


def _widening(measure: str, model: str, *, bootstrap: bool) -> float:
    """For what the patients and the refitting leave out. Set on pilot simulations."""
    if measure == "calibration_slope":
        # The final model's true slope varies between cohorts too, and not with its estimate.
        return 2**0.5
    # Resamples train on fewer patients than the final model, which costs the larger model more.
    if (measure, model) == ("brier", "gain"):
        return 4 / 3
    return 1.2 if bootstrap else 1.0
