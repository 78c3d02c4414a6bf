"""The answer in plain words. No p-value has a say in it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pyclassifiability.analyses.saved_model import SavedModel
from pyclassifiability.cohort.outcomes import EVENT, Outcome
from pyclassifiability.measures.intervals import Estimate

Answer = Literal["adds value", "no evidence", "too few events"]
FEWEST_EVENTS = 20
# The gain in explained variation that Sylvester (2008) cites as worthwhile for one patient.
_WORTHWHILE_EXPLAINED_VARIATION = 0.2


class _Calibration(NamedTuple):
    """The range in which a measure is good enough, and what risks are on either side of it."""

    label: str
    low: float
    high: float
    if_below: str
    if_above: str


_CALIBRATED = {
    "calibration_slope": _Calibration("calibration slope", 0.7, 1.3, "too extreme", "too alike"),
    "observed_expected": _Calibration(
        "observed / expected ratio", 0.8, 1.25, "too high", "too low"
    ),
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
    miscalibration
        How the combined model's risks are off, such as "the predicted risks are too low". Empty
        if the calibration slope and observed / expected are in range.
    explained_variation
        A sentence that sets its gain against the paper's guide. Empty with competing events.
    """

    answer: Answer
    text: str
    measure: str
    gain: Estimate
    events: int
    nomogram_obstacles: tuple[str, ...]
    miscalibration: str
    explained_variation: str


def validated(measures: pd.DataFrame, measure: str, model: str) -> Estimate:
    """One row of the table of measures."""
    row = measures[(measures["measure"] == measure) & (measures["model"] == model)].iloc[0]
    return Estimate(float(row["validated"]), float(row["lower"]), float(row["upper"]))


def judge(measures: pd.DataFrame, model: SavedModel, outcome: Outcome) -> Verdict:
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
    answer: Answer = "no evidence"
    finding = f"There is no evidence that {marker} adds to the clinical model"
    if events < FEWEST_EVENTS:
        answer = "too few events"
        finding = f"There are too few events to tell whether {marker} adds value"
        change += f", but that rests on {events} {counted}, and a verdict needs {FEWEST_EVENTS}."
    elif not gain.lower > 0:
        change += ". That does not rule a gain out." if gain.upper > 0 else "."
    elif not validated(measures, "brier", "gain").value <= 0:
        change += ", but the Brier score gets worse: the predicted risks are less accurate."
    else:
        answer = "adds value"
        finding = f"{marker[0].upper()}{marker[1:]} adds value to the clinical model"
        change += ", and the Brier score is no worse."
    miscalibration, figures = _miscalibration(measures)
    text = f"{with_miscalibration(finding, answer, miscalibration)}. {change}"
    if figures:
        text += f" In the combined model {figures}."
    guide = "" if model.outcome == "competing risks" else _explained_variation(measures, answer)
    obstacles = _nomogram_obstacles(measures, answer)
    return Verdict(answer, text, measure, gain, events, obstacles, miscalibration, guide)


def with_miscalibration(finding: str, answer: Answer, miscalibration: str) -> str:
    """Join to a finding how the risks are off, if they are."""
    joint = "but" if answer == "adds value" else "and"
    return f"{finding}, {joint} {miscalibration}" if miscalibration else finding


def _miscalibration(measures: pd.DataFrame) -> tuple[str, str]:
    """How the combined model's risks are off, and the figures that show it; or two empty texts."""
    faults, figures = [], []
    for measure, (label, low, high, if_below, if_above) in reversed(_CALIBRATED.items()):
        found = validated(measures, measure, "combined")
        if found.value < low or found.value > high:
            verb = "are" if found.lower > 1 or found.upper < 1 else "may be"
            fault = if_above if found.value > high else if_below
            faults.append(f"{verb} {'in the wrong order' if found.upper < 0 else fault}")
            figures.append(
                f"the {label} is {found.value:.2f} (95% interval {found.lower:.2f} to "
                f"{found.upper:.2f})"
            )
    if not faults:
        return "", ""
    return f"the predicted risks {' and '.join(faults)}", " and ".join(figures)


def _explained_variation(measures: pd.DataFrame, answer: Answer) -> str:
    gain = validated(measures, "explained_variation", "gain").value
    guide = f"the {_WORTHWHILE_EXPLAINED_VARIATION:.0%} proposed as worthwhile for one patient"
    if not gain >= _WORTHWHILE_EXPLAINED_VARIATION:
        return f"The gain in explained variation, {gain:.1%}, is below {guide}."
    if answer == "adds value":
        return f"The gain in explained variation, {gain:.1%}, meets {guide}."
    return f"The gain in explained variation, {gain:.1%}, cannot be relied on, given this verdict."


def _nomogram_obstacles(measures: pd.DataFrame, answer: Answer) -> tuple[str, ...]:
    obstacles = [] if answer == "adds value" else [f"The verdict is '{answer}', not 'adds value'."]
    for measure, (label, low, high, *_) in _CALIBRATED.items():
        value = validated(measures, measure, "combined").value
        if not low <= value <= high:
            found = "undefined" if np.isnan(value) else f"{value:.3f}"
            obstacles.append(f"The validated {label} is {found}; it must be {low:g} to {high:g}.")
    return tuple(obstacles)
