"""The regression of an outcome on one predictor, under every weighting of a sample.

Risk models are fitted by R. This one coefficient is needed hundreds of times in each resample.
"""

from collections.abc import Callable

import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.outcomes import COMPETING, EVENT
from pyclassifiability.measures.estimate import ratio
from pyclassifiability.measures.life_table import efron_fractions, just_before, sum_from_end
from pyclassifiability.measures.sample import Sample

# Given coefficients and weightings: the first weighting's log-likelihood, and each one's Newton
# step as coefficients x weightings. The slope is the last coefficient.
_Newton = Callable[[Floats, Floats], tuple[float, Floats]]
_ITERATIONS = 60
_LONGEST_STEP = 5.0


def slope_of(sample: Sample, predictor: Floats) -> Floats:
    """The logistic, Cox or Fine-Gray slope; NaN where there is no finite one.

    The first weighting is fitted to convergence, and the others are one Newton step from it.
    """
    undefined = np.full(len(sample.total), np.nan)
    scale = predictor.std()
    if not 1e-10 < scale < np.inf:
        return undefined
    x = (predictor - predictor.mean()) / scale
    newton = _hazards(sample, x) if sample.timed else _logistic(sample, x)
    coefficients, best = np.zeros(1 if sample.timed else 2), -np.inf
    step = np.zeros_like(coefficients)
    with np.errstate(all="ignore"):
        for _ in range(_ITERATIONS):
            likelihood, steps = newton(coefficients + step, sample.weights[:, :1])
            if not likelihood >= best - 1e-9:
                step = step / 2
                continue
            coefficients, best = coefficients + step, likelihood
            longest = np.abs(steps[:, 0]).max()
            if longest < 1e-9:
                slopes = coefficients[-1] + newton(coefficients, sample.weights)[1][-1]
                return np.asarray(slopes / scale)
            step = steps[:, 0] * min(1, _LONGEST_STEP / longest)
    return undefined


def _logistic(sample: Sample, x: Floats) -> _Newton:
    powers = np.stack([np.ones_like(x), x, x * x])

    def newton(coefficients: Floats, weights: Floats) -> tuple[float, Floats]:
        predictor = coefficients @ powers[:2]
        log_poor, log_good = -np.logaddexp(0, -predictor), -np.logaddexp(0, predictor)
        poor = sample.status == EVENT
        u0, u1 = powers[:2] * np.where(poor, np.exp(log_good), -np.exp(log_poor)) @ weights
        i0, i1, i2 = powers * np.exp(log_poor + log_good) @ weights
        steps = ratio(np.stack([i2 * u0 - i1 * u1, i0 * u1 - i1 * u0]), i0 * i2 - i1**2)
        return weights[:, 0] @ np.where(poor, log_poor, log_good), steps

    return newton


def _hazards(sample: Sample, x: Floats) -> _Newton:
    """Cox with Efron's ties; with competing events, Fine-Gray with Breslow's, as ``crr``."""
    order = np.lexsort((sample.status != EVENT, sample.time))
    time, status, x = sample.time[order], sample.status[order], x[order]
    events = np.flatnonzero(status == EVENT)
    first = np.searchsorted(time, time[events])
    after_ties = events[np.searchsorted(time[events], time[events], side="right") - 1] + 1
    fraction = efron_fractions(time[events])[:, None]
    table = sample.unweighted_table
    uncensored = just_before(table.uncensored_by_survfit)[table.position[order]]

    def risk_set_sums(values: Floats) -> Floats:
        later = sum_from_end(np.vstack([values, np.zeros_like(values[:1])]))
        if not sample.competing:
            return np.asarray((1 - fraction) * later[first] + fraction * later[after_ties])
        # Patients with a competing event stay at risk, fading as they would have been censored.
        retained = np.cumsum(values * ((status == COMPETING)[:, None] / uncensored), axis=0)
        return np.asarray(later[first] + uncensored[events] * retained[first])

    def newton(coefficients: Floats, weights: Floats) -> tuple[float, Floats]:
        weights, predictor = weights[order], coefficients[0] * x
        predictor = predictor - predictor.max()
        s0, s1, s2 = (
            risk_set_sums(weights * (np.exp(predictor) * x**k)[:, None]) for k in range(3)
        )
        mean = s1 / s0
        score = (weights[events] * (x[events, None] - mean)).sum(axis=0)
        information = (weights[events] * (s2 / s0 - mean**2)).sum(axis=0)
        likelihood = weights[events, 0] @ (predictor[events] - np.log(s0[:, 0]))
        # Under separation the score and the information both fade to rounding error.
        return likelihood, (score / np.where(information > 1e-9, information, np.nan))[None]

    return newton
