"""From the scores of many repeats to one validated estimate of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyclassifiability.analyses.added_value.repeat import Repeat
from pyclassifiability.analyses.added_value.scoring import Scores
from pyclassifiability.arrays import Floats
from pyclassifiability.measures.resampled import mean_of_defined, median_of_defined, resampled_error


@dataclass(frozen=True)
class Validated:
    """A measure or curve. ``repeats`` counts those in which it was defined."""

    apparent: Floats
    value: Floats
    error: Floats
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
            error=replicates[..., 1:].std(axis=-1, ddof=1) if replicates.shape[-1] > 1 else missing,
            repeats=1.0 - np.isnan(value),
        )
    return estimates


def of_repeats(repeats: Sequence[Repeat], apparent: Scores, *, bootstrap: bool) -> Estimates:
    """The mean over repeats; or, given their ``own_scores``, the apparent value less optimism."""
    held_out = [repeat.scores for repeat in repeats if repeat.scores is not None]
    own = [repeat.own_scores for repeat in repeats if repeat.own_scores is not None]
    shares = sum(repeat.scored for repeat in repeats) / len(repeats[0].risks)
    fits = sum(repeat.fits for repeat in repeats if repeat.scores is not None)
    estimates: Estimates = {}
    for key, in_cohort in apparent.items():
        replicates = np.array([scores[key] for scores in held_out])
        values = replicates[..., 0]
        if own:
            values = in_cohort[..., 0] - (
                np.array([scores[key][..., 0] for scores in own]) - values
            )
        is_slope = key[0] == "calibration_slope"
        # A fit whose predictions hardly vary can have any slope at all.
        average = median_of_defined if is_slope else mean_of_defined
        value = average(values)
        if key[1] == "gain" and (key[0], "combined") in estimates:
            value = estimates[key[0], "combined"].value - estimates[key[0], "clinical"].value
        error = np.full_like(value, np.nan)
        if replicates.shape[-1] > 1:
            error = resampled_error(replicates, shares / len(held_out), shares / fits, average)
        error = error * _widening(*key, bootstrap=bootstrap)
        estimates[key] = Validated(
            in_cohort[..., 0], value, error, np.sum(~np.isnan(values), axis=0)
        )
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
