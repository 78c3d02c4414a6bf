"""Held-out predictions as tidy tables."""

from dataclasses import astuple
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Bools
from pyclassifiability.evaluation import HeldOut, Plan
from pyclassifiability.learners.model import meaning
from pyclassifiability.learners.routing import MultiStep
from pyclassifiability.learners.training import Study
from pyclassifiability.measures import comparison as measures
from pyclassifiability.resampling.fold_tables import held_out_cells

# A model all but ignores a class if it finds under a fifth of it and gives the other to 9 in 10.
_HARDLY_FOUND, _NEARLY_EVERYONE = 0.2, 0.9


def prediction_table(plan: Plan, held_out: HeldOut) -> pd.DataFrame:
    """Return a row for each repeat, patient and model. A multi-step model's has its route."""
    study, splits, models = plan.study, held_out.splits, held_out.models
    repeats, rows = (cells.repeat(len(models)) for cells in held_out_cells(splits))
    model = np.tile(np.arange(len(models)), len(rows) // len(models))
    routed = np.array([isinstance(plan.learners[name], MultiStep) for name in models])[model]
    cells, names = (model, repeats, rows), tuple(variable.name for variable in study.variables)
    answers: dict[str, Any] = {"risk": held_out.risk[cells]}
    if study.outcome.time is None:
        answers = {
            "truth": study.outcome.poor[rows].astype(np.int8),
            "prediction": held_out.poor[cells].astype(np.int8),
            "probability": answers["risk"],
        }
    return pd.DataFrame(
        {
            "repeat": np.asarray(splits.repeat_numbers)[repeats],
            "fold": splits.folds[repeats, rows],
            "sample": _labels(rows, study.samples),
            "model": _labels(model, models),
            **answers,
            "router": _labels(held_out.router[cells], names),
            "route": _labels(np.where(routed, held_out.hard[cells], -1), ("easy", "hard")),
        },
        copy=False,
    )


def class_tables(study: Study, held_out: HeldOut) -> dict[str, Any]:
    """Return each model's errors, and their paired differences, by the tables' names."""
    return {
        "performance": _performance(study, held_out),
        "differences": _differences(study, held_out),
    }


def _performance(study: Study, held_out: HeldOut) -> pd.DataFrame:
    rows, poor = [], study.outcome.poor
    for model, probability in zip(held_out.models, held_out.risk, strict=True):
        wrong = held_out.wrong(model, poor)
        error, repeats = (
            measures.balanced_error(wrong, poor, study.centres),
            measures.error_by_repeat(wrong, poor),
        )
        rows.append(
            {
                "model": model,
                "balanced_error": error.value,
                "lower": error.lower,
                "upper": error.upper,
                "sensitivity": 1 - measures.class_error(wrong, poor).mean(),
                "specificity": 1 - measures.class_error(wrong, ~poor).mean(),
                "auc": measures.auc_within_folds(probability, poor, held_out.splits.compared),
                "sd_between_repeats": repeats.std(ddof=1) if len(repeats) > 1 else np.nan,
            }
        )
    return pd.DataFrame(rows)


def one_class_notes(performance: pd.DataFrame, study: Study) -> list[str]:
    """Point out each model that calls nearly everyone one class."""
    notes, prevalence = [], study.outcome.poor.mean()
    for row in performance.to_dict("records"):
        found = {"poor": row["sensitivity"], "good": row["specificity"]}
        called_poor = prevalence * found["poor"] + (1 - prevalence) * (1 - found["good"])
        called, missed = ("poor", "good") if called_poor > 0.5 else ("good", "poor")
        share = max(called_poor, 1 - called_poor)
        if share >= _NEARLY_EVERYONE and found[missed] < _HARDLY_FOUND:
            ranks = f" Its AUC of {row['auc']:.2f} tells how well it ranks patients."
            notes.append(
                f"'{row['model']}' calls nearly everyone {called} ({share:.0%}), and recognises "
                f"{found[missed]:.0%} of the {missed} patients, so its classes are of little use."
                + ("" if np.isnan(row["auc"]) else ranks)
            )
    return notes


def _differences(study: Study, held_out: HeldOut) -> pd.DataFrame:
    """Return each model's balanced error less each earlier one's, on the same patients."""
    poor = study.outcome.poor
    wrong = {model: held_out.wrong(model, poor) for model in held_out.models}
    rows = [
        (
            model,
            reference,
            *astuple(
                measures.error_difference(wrong[model], wrong[reference], poor, study.centres)
            ),
        )
        for reference, model in combinations(held_out.models, 2)
    ]
    return pd.DataFrame(rows, columns=["model", "reference", "difference", "lower", "upper"])


def patient_table(study: Study, held_out: HeldOut, hard: Bools | None) -> pd.DataFrame:
    """Return each patient's route, and under each model their error rate or, over time, risk."""
    time, status = study.outcome.time, study.outcome.status
    outcome = {"truth": status} if time is None else {"time": time, "status": status}
    table = pd.DataFrame({"sample": study.samples, **outcome})
    if hard is not None:
        table["route"] = np.where(hard, "hard", "easy")
    for model, risks in zip(held_out.models, held_out.risk, strict=True):
        by_repeat = held_out.wrong(model, study.outcome.poor) if time is None else risks
        table[model] = pd.DataFrame(by_repeat).mean()
    return table


def problem_table(held_out: HeldOut) -> pd.DataFrame:
    rows = [
        (model, problem, count / held_out.fits, meaning(problem))
        for model in held_out.models
        for (name, problem), count in sorted(held_out.problems.items())
        if name == model
    ]
    return pd.DataFrame(rows, columns=["model", "problem", "share_of_folds", "meaning"])


def _labels(codes: np.typing.NDArray[np.integer], names: tuple[str, ...]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=str))
