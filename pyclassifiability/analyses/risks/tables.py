"""Validated estimates as tidy frames."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pyclassifiability.analyses.risks.estimates import Estimates, Validated
from pyclassifiability.analyses.risks.scoring import FALSE_POSITIVE_RATES, THRESHOLDS, Scoring
from pyclassifiability.cohort.outcomes import Outcome, OutcomeKind
from pyclassifiability.evaluation import HeldOut
from pyclassifiability.measures.intervals import Estimate
from pyclassifiability.resampling.splits import Splits

MEASURES = (
    "auc",
    "integrated_auc",
    "c_index",
    "uno_c",
    "cpe",
    "brier",
    "inaccuracy",
    "explained_variation",
    "calibration_slope",
    "observed_expected",
    "sensitivity",
    "specificity",
    "error",
    "net_benefit",
    "nri",
    "nri_category_free",
    "idi",
)
_NO_SURVIVAL_CURVE = "It is defined from a survival curve, which competing events do not give."
_ONE_HAZARD = "It is computed for models with one baseline hazard, and these have strata."
_LEFT_OUT: dict[OutcomeKind, dict[str, str]] = {
    "two classes": {
        "integrated_auc": "Two classes have no times.",
        "uno_c": "Two classes have no censoring; their concordance is the AUC.",
        "cpe": "It is defined for the Cox model.",
    },
    "time to event": {},
    "competing risks": {
        "uno_c": "With competing events c_index is Wolbers', which has censoring weights already.",
        "cpe": "It is defined for the Cox model.",
        "inaccuracy": _NO_SURVIVAL_CURVE,
        "explained_variation": _NO_SURVIVAL_CURVE,
    },
}


def default_cutoff(outcome: Outcome) -> float:
    return 0.5 if outcome.time is None else 0.2


def failure_table(held_out: HeldOut) -> pd.DataFrame:
    """List each split that could not be fitted or scored."""
    numbers = held_out.splits.repeat_numbers
    rows = [(numbers[repeat], fold, reason) for repeat, fold, reason in sorted(held_out.failures)]
    return pd.DataFrame(rows, columns=["repeat", "fold", "reason"])


def failure_notes(failures: pd.DataFrame, splits: Splits) -> list[str]:
    if failures.empty:
        return []
    return [
        f"{len(failures)} of {len(splits.keys())} resamples could not be used, most often because "
        f"{failures['reason'].mode()[0]}. The estimates rest on the others."
    ]


def performance_tables(estimates: Estimates, scoring: Scoring, outcome: Outcome) -> dict[str, Any]:
    """Return a result's tables of measures and curves, by name."""
    reasons = _LEFT_OUT[outcome.kind]
    if not reasons and not _by_model(estimates, "cpe"):
        reasons = dict.fromkeys(["cpe", "inaccuracy", "explained_variation"], _ONE_HAZARD)
    left_out = pd.DataFrame(list(reasons.items()), columns=["measure", "reason"])
    tables = {
        "measures": measure_table(estimates),
        "left_out": left_out,
        "roc": _roc(estimates),
        "auc_over_time": _auc_over_time(estimates, scoring) if outcome.time is not None else None,
        "calibration": _calibration(estimates),
        "decision_curve": _decision_curve(estimates),
    }
    if scoring.categories:
        tables["reclassification"] = _reclassification(estimates, scoring, len(outcome))
    return tables


def measure_table(estimates: Estimates) -> pd.DataFrame:
    rows = []
    for measure in MEASURES:
        for model, found in _by_model(estimates, measure).items():
            row = _columns(float(found.apparent), found.interval())
            rows.append({"measure": measure, "model": model, **row, "repeats": int(found.repeats)})
    return pd.DataFrame(rows)


def _columns(apparent: float, estimate: Estimate) -> dict[str, float]:
    return {
        "apparent": apparent,
        "validated": estimate.value,
        "lower": estimate.lower,
        "upper": estimate.upper,
    }


def _by_model(estimates: Estimates, curve: str) -> dict[str, Validated]:
    return {model: found for (name, model), found in estimates.items() if name == curve}


def _roc(estimates: Estimates) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "model": model,
                "false_positive_rate": FALSE_POSITIVE_RATES,
                "apparent": found.apparent,
                # Subtracting optimism can leave a curve that dips.
                "validated": np.maximum.accumulate(np.clip(found.value, 0, 1)),
            }
        )
        for model, found in _by_model(estimates, "roc").items()
    ]
    return pd.concat(frames, ignore_index=True)


def _auc_over_time(estimates: Estimates, scoring: Scoring) -> pd.DataFrame:
    rows = []
    for model, found in _by_model(estimates, "auc_over_time").items():
        for k, time in enumerate(scoring.times):
            row = _columns(found.apparent[k], found.interval(k))
            rows.append({"model": model, "time": time, **row})
    return pd.DataFrame(rows)


def _calibration(estimates: Estimates) -> pd.DataFrame:
    rows = []
    for model, observed in _by_model(estimates, "observed").items():
        predicted = estimates["predicted", model]
        for k in np.flatnonzero(~np.isnan(predicted.value) | ~np.isnan(predicted.apparent)):
            estimate = observed.interval(int(k))
            rows.append(
                {
                    "model": model,
                    "group": k + 1,
                    "predicted": np.clip(predicted.value[k], 0, 1),
                    "observed": estimate.value,
                    "lower": estimate.lower,
                    "upper": estimate.upper,
                    "apparent_predicted": predicted.apparent[k],
                    "apparent_observed": observed.apparent[k],
                }
            )
    return pd.DataFrame(rows)


def _decision_curve(estimates: Estimates) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {"model": model, "threshold": THRESHOLDS, "apparent": v.apparent, "validated": v.value}
        )
        for model, v in _by_model(estimates, "decision_curve").items()
    ]
    return pd.concat(frames, ignore_index=True)


def _reclassification(estimates: Estimates, scoring: Scoring, patients: int) -> pd.DataFrame:
    limits = [f"{100 * limit:g}%" for limit in scoring.categories]
    middle = (f"{low} to under {high}" for low, high in pairwise(limits))
    labels = [f"under {limits[0]}", *middle, f"{limits[-1]} or more"]
    cells = pd.MultiIndex.from_product(
        [["event", "no event"], labels, labels], names=["outcome", "clinical", "combined"]
    )
    found = estimates["reclassification", "gain"]
    shares = {"apparent": found.apparent.ravel(), "validated": np.maximum(found.value, 0).ravel()}
    return (pd.DataFrame(shares, index=cells) * patients).reset_index()
