"""Held-out performance in each centre, and with and without imputed values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyclassifiability.analyses.risks.estimates import concordance
from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.gaps import loss_in_words
from pyclassifiability.cohort.outcomes import FEWEST_EVENTS
from pyclassifiability.cohort.wording import counted
from pyclassifiability.evaluation import Repeat
from pyclassifiability.learners.regression import BASELINE
from pyclassifiability.learners.training import Study
from pyclassifiability.measures import intervals
from pyclassifiability.measures.calibration import observed_expected_of
from pyclassifiability.measures.centres import FEWEST_FOR_SPREAD, Pooled, pooled
from pyclassifiability.measures.sample import Sample, bootstrap_weights

GAIN, OBSERVED_EXPECTED = "gain", "observed_expected"
_REFERENCE = "clinical"
# Further repeats would change a group's estimate by far less than its interval.
_DRAWS, _MOST_REPEATS = 100, 5
_TESTED = {
    True: " So the verdict's test of information used the complete cases alone.",
    False: " So the verdict's test needs complete cases, and these have too few events to show "
    "anything. Name fewer variables.",
}
_COLUMNS = ["patients", "events", "measure", "model", "value", "lower", "upper", "standard_error"]


class Findings(NamedTuple):
    """A result's tables on gaps and centres by name, and what they show in sentences."""

    tables: dict[str, Any]
    notes: list[str]


def gaps_and_centres(
    cohort: Cohort, study: Study, predictions: Iterable[Repeat], *, tested: bool = False
) -> Findings:
    """Measure these predictions in each centre, and apart in patients with and without gaps.

    ``tested`` says that the result has a verdict, which rests on a test of information.
    """
    tables: dict[str, Any] = {"kept_and_lost": cohort.kept_and_lost}
    notes = (
        []
        if cohort.kept_and_lost is None
        else [loss_in_words(cohort.kept_and_lost, cohort.dictionary)]
    )
    repeats = [] if study.gaps is None and study.centres is None else list(predictions)
    if study.gaps is not None:
        groups = {"complete": study.complete, "imputed": ~study.complete}
        table = _by_group(study, repeats, groups).rename_axis("group").reset_index()
        tables["complete_cases"] = table
        notes.append(_imputation_in_words(table, study) + _TESTED[study.can_be_tested] * tested)
    if cohort.centres is not None:
        names = cohort.centres.cat.categories
        groups = {name: np.asarray(cohort.centres == name) for name in names}
        tables["centres"] = _by_group(study, repeats, groups).rename_axis("centre").reset_index()
        tables["centres_pooled"] = _pooled(tables["centres"])
        notes.append(_centres_in_words(tables["centres_pooled"], study, len(names)))
    return Findings(tables, notes)


def _by_group(study: Study, repeats: Sequence[Repeat], groups: dict[str, Bools]) -> pd.DataFrame:
    """A row for each group, measure and model. A group with too few events has no values."""
    weights, rows, index = bootstrap_weights(len(study), study.seed, _DRAWS), [], []
    # A small group's patients may seldom share a fold, so tiny folds need all their repeats.
    few = repeats if 2 * len(repeats[0].hazards) >= len(study) - 1 else repeats[:_MOST_REPEATS]
    for group, members in groups.items():
        outcome, means = study.outcome.take(members), dict[tuple[str, str], intervals.Mean]()
        for repeat in few if outcome.events >= FEWEST_EVENTS else ():
            within = repeat.take(np.flatnonzero(members[repeat.rows]))
            for key, values in _measures(within, study, weights) if len(within.rows) else ():
                means.setdefault(key, intervals.Mean()).add(values)
        for measure, model in _keys(repeats[0].models, study):
            mean = means.get((measure, model))
            value, error = np.nan, np.nan
            if mean is not None:
                value = float(mean.value()[0])
                error = float(intervals.frozen_error(mean.value(), outcome.events))
            interval = {
                GAIN: intervals.normal_interval,
                OBSERVED_EXPECTED: intervals.ratio_interval,
            }.get(measure, intervals.share_interval)
            counts = len(outcome), int(outcome.poor.sum())
            rows.append((*counts, measure, model, *astuple(interval(value, error)), error))
            index.append(group)
    return pd.DataFrame(rows, index, _COLUMNS)


def _keys(models: Sequence[str], study: Study) -> list[tuple[str, str]]:
    shown = [model for model in models if model != BASELINE]
    gains = [(GAIN, model) for model in shown if model != _REFERENCE and _REFERENCE in shown]
    return [
        (each, m) for each in (study.outcome.concordance, OBSERVED_EXPECTED) for m in shown
    ] + gains


def _measures(
    repeat: Repeat, study: Study, weights: Floats
) -> Iterator[tuple[tuple[str, str], Floats]]:
    outcome = study.outcome.take(repeat.rows)
    ranking = dict(zip(repeat.models, concordance(repeat, study, weights), strict=True))
    sample = Sample(outcome.status, outcome.time, study.horizon, weights[repeat.rows])
    for model, risk in zip(repeat.models, repeat.risk, strict=True):
        yield (study.outcome.concordance, model), ranking[model]
        if _REFERENCE in ranking:
            yield (GAIN, model), ranking[model] - ranking[_REFERENCE]
        # A centre whose follow-up ends before the horizon has no observed risk there.
        if outcome.can_be_scored(study.horizon):
            yield (OBSERVED_EXPECTED, model), observed_expected_of(sample, risk)


def _pooled(centres: pd.DataFrame) -> pd.DataFrame:
    """Ratios are pooled as logarithms, and their ``spread`` stays on that scale."""
    rows = []
    for (measure, model), table in centres.groupby(["measure", "model"], sort=False):
        known = table.dropna(subset=["value", "standard_error"])
        values, errors, events = (
            known[x].to_numpy() for x in ("value", "standard_error", "events")
        )
        if known.empty:
            found = Pooled(*[np.nan] * len(Pooled._fields))
        elif measure == OBSERVED_EXPECTED:
            logged = pooled(np.log(values), errors / values, events)
            found = Pooled(*np.exp(logged))._replace(spread=logged.spread)
        else:
            found = Pooled(*np.clip(pooled(values, errors, events), -(measure == GAIN), 1))
        rows.append((measure, model, len(known), *found))
    return pd.DataFrame(rows, columns=["measure", "model", "centres", *Pooled._fields])


def headline_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the last model's gain or, without one, of its discrimination."""
    measure = GAIN if (table["measure"] == GAIN).any() else table["measure"].iloc[0]
    rows = table[table["measure"] == measure]
    return pd.DataFrame(rows[rows["model"] == rows["model"].iloc[-1]])


def _subject(row: pd.Series, study: Study) -> str:
    ranking = study.outcome.concordance_in_words
    over = f"gain in {ranking} over the clinical model" if row["measure"] == GAIN else ranking
    return f"the '{row['model']}' model's {over}"


def _estimate(row: pd.Series) -> str:
    if np.isnan(row["value"]):
        return "unknown, for lack of events,"
    return f"{row['value']:z.3f} (95% interval {row['lower']:z.3f} to {row['upper']:z.3f})"


def _imputation_in_words(table: pd.DataFrame, study: Study) -> str:
    complete, imputed = (row for _, row in headline_rows(table).iterrows())
    caution = " A filled value is blurred, so genes can gain there by merely repeating a variable."
    return (
        f"Missing values were imputed: {_subject(complete, study)} is {_estimate(complete)} in the "
        f"{counted(complete['patients'], 'complete case')}, and {_estimate(imputed)} in the "
        f"{counted(imputed['patients'], 'patient')} with a gap."
    ) + caution * bool(complete["measure"] == GAIN)


def _centres_in_words(table: pd.DataFrame, study: Study, count: int) -> str:
    row = headline_rows(table).iloc[0]
    start = "Patients were compared only within a centre."
    if row["centres"]:
        some = "" if row["centres"] == count else f" that had {FEWEST_EVENTS} events or more"
        start += (
            f" Pooled over {counted(row['centres'], 'centre')}{some}, {_subject(row, study)} is "
            f"{_estimate(row)}."
        )
    if row["centres"] >= FEWEST_FOR_SPREAD:
        return (
            f"{start} Between centres it has a standard deviation of {row['spread']:.3f}, and in a "
            f"new one it should lie from {row['new_centre_lower']:z.3f} to "
            f"{row['new_centre_upper']:z.3f}."
        )
    if count >= FEWEST_FOR_SPREAD:
        return f"{start} Too few centres have enough events to show how much centres differ."
    return (
        f"{start} With only {count} centres, how much centres differ cannot be estimated: every "
        "interval holds for these centres, and not for a new one."
    )
