"""The answer in plain words. No p-value has a say in it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from pyclassifiability.cohort.outcomes import EVENT, Outcome
from pyclassifiability.measures.intervals import Estimate
from pyclassifiability.models.risk.model import RiskModel

Answer = Literal["adds value", "no evidence", "too few events"]
FEWEST_EVENTS = 20
# The gain in explained variation that Sylvester (2008) cites as worthwhile for one patient.
WORTHWHILE_EXPLAINED_VARIATION = 0.2
_CALIBRATED = {
    "calibration_slope": ("calibration slope", 0.7, 1.3),
    "observed_expected": ("observed / expected ratio", 0.8, 1.25),
}


@dataclass(frozen=True)
class Verdict:
    """Whether the marker adds value, and whether the model deserves a nomogram.

    Attributes
    ----------
    answer, text
        "adds value", "no evidence" or "too few events"; and the reason, in sentences.
    measure, gain
        The one measure that decides, and its validated gain.
    events
        The events that this measure rests on; for two classes, the smaller class.
    nomogram_obstacles
        Each condition for showing a nomogram that failed. Empty if all hold.
    """

    answer: Answer
    text: str
    measure: str
    gain: Estimate
    events: int
    nomogram_obstacles: tuple[str, ...]


def validated(measures: pd.DataFrame, measure: str, model: str) -> Estimate:
    """One row of the table of measures."""
    row = measures[(measures["measure"] == measure) & (measures["model"] == model)].iloc[0]
    return Estimate(float(row["validated"]), float(row["lower"]), float(row["upper"]))


def judge(measures: pd.DataFrame, model: RiskModel, outcome: Outcome) -> Verdict:
    """Adds value if the deciding gain's interval is above 0 and the Brier score is no worse."""
    event = outcome.status == EVENT
    if outcome.time is None or model.horizon is None:
        measure, label, counted = "auc", "AUC", "patients in the smaller class"
        events = int(min(event.sum(), (~event).sum()))
    elif model.outcome == "time to event":
        measure, label, counted, events = "c_index", "c-index", "events", int(event.sum())
    else:
        measure, label = "auc", f"AUC at {model.horizon:g}"
        counted, events = "events by then", int(np.sum(event & (outcome.time <= model.horizon)))

    clinical, combined, gain = (
        validated(measures, measure, m) for m in ("clinical", "combined", "gain")
    )
    marker = "the gene score" if model.marker is None else f"'{model.marker}'"
    change = (
        f"With it the validated {label} goes from {clinical.value:.3f} to {combined.value:.3f}, a "
        f"gain of {gain.value:.3f} (95% interval {gain.lower:.3f} to {gain.upper:.3f})"
    )
    doubt = f"There is no evidence that {marker} adds to the clinical model. {change}"
    answer: Answer = "no evidence"
    if events < FEWEST_EVENTS:
        answer = "too few events"
        text = (
            f"There are too few events to tell whether {marker} adds value. {change}, but that "
            f"rests on {events} {counted}, and a verdict needs {FEWEST_EVENTS}."
        )
    elif not gain.lower > 0:
        text = doubt + (". That does not rule a gain out." if gain.upper > 0 else ".")
    elif not validated(measures, "brier", "gain").value <= 0:
        text = f"{doubt}, but the Brier score gets worse: the predicted risks are less accurate."
    else:
        answer = "adds value"
        text = (
            f"{marker[0].upper()}{marker[1:]} adds value to the clinical model. {change}, and the "
            "Brier score is no worse."
        )
    return Verdict(answer, text, measure, gain, events, _nomogram_obstacles(measures, answer))


def _nomogram_obstacles(measures: pd.DataFrame, answer: Answer) -> tuple[str, ...]:
    obstacles = [] if answer == "adds value" else [f"The verdict is '{answer}', not 'adds value'."]
    for measure, (label, low, high) in _CALIBRATED.items():
        value = validated(measures, measure, "combined").value
        if not low <= value <= high:
            found = "undefined" if np.isnan(value) else f"{value:.3f}"
            obstacles.append(f"The validated {label} is {found}; it must be {low:g} to {high:g}.")
    return tuple(obstacles)
