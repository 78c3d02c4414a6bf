"""Decisions at a cut-off, and how a new model moves patients' risks from an old model's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.errors import InputError
from pyclassifiability.measures.intervals import (
    Estimate,
    normal_interval,
    ratio,
    share_interval,
    value_and_standard_error,
)
from pyclassifiability.measures.sample import Sample, checked_sample


def sensitivity(
    event: ArrayLike,
    score: ArrayLike,
    *,
    cutoff: float = 0.5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of cases whose score is at or above the cut-off.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    score
        One number for each patient. Higher means higher risk.
    cutoff
        The lowest score that is called positive. Classes coded 0 and 1 serve as scores.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The share, with Wilson's 95% interval.

    References
    ----------
    Altman and Bland (1994), BMJ 308:1552.
    Wilson (1927), Journal of the American Statistical Association 22:209.

    Examples
    --------
    >>> round(sensitivity([1, 1, 0, 0, 0], [0.9, 0.4, 0.6, 0.2, 0.1]).value, 3)
    0.5
    """
    sample = checked_sample(event, time, horizon)
    replicates = sensitivity_of(sample, sample.scores(score), cutoff)
    return _wilson(sample, replicates, sample.cases)


def specificity(
    event: ArrayLike,
    score: ArrayLike,
    *,
    cutoff: float = 0.5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of controls whose score is below the cut-off.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    score
        One number for each patient. Higher means higher risk.
    cutoff
        The lowest score that is called positive. Classes coded 0 and 1 serve as scores.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The share, with Wilson's 95% interval.

    References
    ----------
    Altman and Bland (1994), BMJ 308:1552.
    Wilson (1927), Journal of the American Statistical Association 22:209.

    Examples
    --------
    >>> round(specificity([1, 1, 0, 0, 0], [0.9, 0.4, 0.6, 0.2, 0.1]).value, 3)
    0.667
    """
    sample = checked_sample(event, time, horizon)
    replicates = specificity_of(sample, sample.scores(score), cutoff)
    return _wilson(sample, replicates, sample.controls)


def error_rate(
    event: ArrayLike,
    score: ArrayLike,
    *,
    cutoff: float = 0.5,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """The share of all patients on the wrong side of the cut-off.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    score
        One number for each patient. Higher means higher risk.
    cutoff
        The lowest score that is called positive. Classes coded 0 and 1 serve as scores.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The share, with Wilson's 95% interval.

    References
    ----------
    Efron (1983), Journal of the American Statistical Association 78:316.
    Wilson (1927), Journal of the American Statistical Association 22:209.

    Examples
    --------
    >>> round(error_rate([1, 1, 0, 0, 0], [0.9, 0.4, 0.6, 0.2, 0.1]).value, 3)
    0.4
    """
    sample = checked_sample(event, time, horizon)
    replicates = error_of(sample, sample.scores(score), cutoff)
    return _wilson(sample, replicates, sample.cases + sample.controls)


def net_benefit(
    event: ArrayLike,
    risk: ArrayLike,
    *,
    threshold: float,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """One point of the decision curve, for treating patients whose risk is at least ``threshold``.

    It is true positives per patient, less false positives per patient times the odds of the
    threshold. At a horizon both have censoring weights.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    risk
        Each patient's predicted probability of the poor class, or of the event by the horizon.
    threshold
        The risk from which a patient is treated, above 0 and below 1.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The net benefit, with its 95% interval.

    References
    ----------
    Vickers and Elkin (2006), Medical Decision Making 26:565.

    Examples
    --------
    >>> round(net_benefit([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], threshold=0.2).value, 3)
    0.438
    """
    check_thresholds([threshold], "threshold")
    sample = checked_sample(event, time, horizon)
    replicates = net_benefit_of(sample, sample.risks(risk), np.array([threshold]))
    return normal_interval(*value_and_standard_error(replicates[0]))


def check_thresholds(thresholds: ArrayLike, name: str) -> None:
    """Refuse risks that are not rising and strictly between 0 and 1."""
    if not np.all(np.diff(np.r_[0, np.asarray(thresholds), 1]) > 0):
        raise InputError(
            f"{name} must be above 0 and below 1 (0.2 for 20%), and several must rise."
        )


def sensitivity_of(sample: Sample, score: Floats, cutoff: float) -> Floats:
    return ratio((score >= cutoff) @ sample.cases, sample.cases.sum(axis=0))


def specificity_of(sample: Sample, score: Floats, cutoff: float) -> Floats:
    return ratio((score < cutoff) @ sample.controls, sample.controls.sum(axis=0))


def error_of(sample: Sample, score: Floats, cutoff: float) -> Floats:
    return np.asarray((score < cutoff) @ sample.cases + (score >= cutoff) @ sample.controls)


def net_benefit_of(sample: Sample, risk: Floats, thresholds: Floats) -> Floats:
    """Thresholds x weightings."""
    treated, odds = risk >= thresholds[:, None], (thresholds / (1 - thresholds))[:, None]
    return np.asarray(treated @ sample.cases - odds * (treated @ sample.controls))


def benefit_of_treating(sample: Sample, threshold: float) -> Floats:
    """Patients x weightings: what treating each adds to the net benefit."""
    return np.asarray(sample.cases - threshold / (1 - threshold) * sample.controls)


def _wilson(sample: Sample, replicates: Floats, counted: Floats) -> Estimate:
    value, standard_error = value_and_standard_error(replicates)
    # Without censoring the count itself gives the interval.
    return share_interval(
        value, standard_error if sample.timed else 0, int(np.count_nonzero(counted[:, 0]))
    )


# Two fits of one model differ by rounding, which is no move.
_SMALLEST_MOVE = 1e-12


def nri(
    event: ArrayLike,
    old: ArrayLike,
    new: ArrayLike,
    *,
    categories: Sequence[float] | None = None,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """Net reclassification improvement: net share of cases moved up, plus of controls moved down.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    old
        Each patient's predicted risk under the old model.
    new
        The same under the new model.
    categories
        The risks at which a higher category starts; categories are closed on the left. Without them
        any move counts, which is the category-free NRI.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The improvement, from -2 to 2, with its 95% interval.

    References
    ----------
    Pencina et al. (2008), Statistics in Medicine 27:157.
    Pencina, D'Agostino and Steyerberg (2011), Statistics in Medicine 30:11.

    Examples
    --------
    >>> old, new = [0.5, 0.5, 0.5, 0.5], [0.8, 0.6, 0.6, 0.2]
    >>> round(nri([1, 1, 0, 0], old, new, categories=[0.3, 0.7]).value, 3)
    1.0
    """
    sample = checked_sample(event, time, horizon)
    if categories is not None:
        check_thresholds(categories, "categories")
    replicates = nri_of(sample, sample.risks(old, "old"), sample.risks(new, "new"), categories)
    return normal_interval(*value_and_standard_error(replicates))


def idi(
    event: ArrayLike,
    old: ArrayLike,
    new: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
) -> Estimate:
    """Integrated discrimination improvement: the mean rise in risk in cases less that in controls.

    Parameters
    ----------
    event
        For each patient, 1 for the event or poor class, otherwise 0. With ``time``, 2 is a
        competing event.
    old
        Each patient's predicted risk under the old model.
    new
        The same under the new model.
    time
        Each patient's length of follow-up. Leave it out for two classes.
    horizon
        The time by which an event makes a case. It is needed with ``time``.

    Returns
    -------
    Estimate
        The improvement, with its 95% interval.

    References
    ----------
    Pencina et al. (2008), Statistics in Medicine 27:157.

    Examples
    --------
    >>> old, new = [0.5, 0.5, 0.5, 0.5], [0.8, 0.6, 0.6, 0.2]
    >>> round(idi([1, 1, 0, 0], old, new).value, 3)
    0.3
    """
    sample = checked_sample(event, time, horizon)
    replicates = idi_of(sample, sample.risks(old, "old"), sample.risks(new, "new"))
    return normal_interval(*value_and_standard_error(replicates))


def nri_of(sample: Sample, old: Floats, new: Floats, categories: Sequence[float] | None) -> Floats:
    move = (
        new - old if categories is None else _category(new, categories) - _category(old, categories)
    )
    return _cases_less_controls(sample, np.sign(move) * (np.abs(move) > _SMALLEST_MOVE))


def idi_of(sample: Sample, old: Floats, new: Floats) -> Floats:
    return _cases_less_controls(sample, new - old)


def reclassification_of(
    sample: Sample, old: Floats, new: Floats, categories: Sequence[float]
) -> Floats:
    """Shares of the population: (cases, controls) x old category x new category."""
    shares = np.zeros((2, len(categories) + 1, len(categories) + 1))
    for table, weights in zip(shares, (sample.cases, sample.controls), strict=True):
        np.add.at(table, (_category(old, categories), _category(new, categories)), weights[:, 0])
    return shares


def _category(risk: Floats, categories: Sequence[float]) -> Ints:
    return np.searchsorted(categories, risk, side="right")


def _cases_less_controls(sample: Sample, values: Floats) -> Floats:
    cases, controls = (ratio(values @ w, w.sum(axis=0)) for w in (sample.cases, sample.controls))
    return cases - controls
