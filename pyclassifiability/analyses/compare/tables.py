"""Held-out predictions as tidy tables."""

from dataclasses import astuple
from itertools import combinations

import numpy as np
import pandas as pd

from pyclassifiability.analyses.compare.cross_validation import HeldOut
from pyclassifiability.analyses.compare.fold_fits import NO_ROUTER
from pyclassifiability.arrays import Bools
from pyclassifiability.measures import comparison as measures
from pyclassifiability.models.averaged.fitting import fit_averaged
from pyclassifiability.models.problems import meaning
from pyclassifiability.models.training import Study
from pyclassifiability.resampling.fold_tables import held_out_cells


def prediction_table(study: Study, held_out: HeldOut) -> pd.DataFrame:
    """One row for each repeat, patient and model. Only ``multistep`` has a router and a route."""
    folds, models = held_out.folds, held_out.models
    repeats, rows = (cells.repeat(len(models)) for cells in held_out_cells(folds))
    model = np.tile(np.arange(len(models)), len(rows) // len(models))
    routed = np.array([name == "multistep" for name in models])[model]
    return pd.DataFrame(
        {
            "repeat": np.asarray(folds.repeat_numbers)[repeats],
            "fold": folds.assignment[repeats, rows],
            "sample": _labels(rows, study.samples),
            "model": _labels(model, models),
            "truth": study.poor[rows].astype(np.int8),
            "prediction": held_out.poor[model, repeats, rows].astype(np.int8),
            "probability": held_out.probability[model, repeats, rows],
            "router": _labels(
                np.where(routed, held_out.router[repeats, rows], NO_ROUTER),
                tuple(variable.name for variable in study.variables),
            ),
            "route": _labels(np.where(routed, held_out.hard[repeats, rows], -1), ("easy", "hard")),
        },
        copy=False,
    )


def performance_table(study: Study, held_out: HeldOut) -> pd.DataFrame:
    rows = []
    for model, probability in zip(held_out.models, held_out.probability, strict=True):
        wrong = held_out.wrong(model, study.poor)
        error = measures.balanced_error(wrong, study.poor)
        repeats = measures.error_by_repeat(wrong, study.poor)
        rows.append(
            {
                "model": model,
                "balanced_error": error.value,
                "lower": error.lower,
                "upper": error.upper,
                "sensitivity": 1 - measures.class_error(wrong, study.poor).mean(),
                "specificity": 1 - measures.class_error(wrong, ~study.poor).mean(),
                "auc": measures.auc_within_folds(
                    probability, study.poor, held_out.folds.assignment
                ),
                "sd_between_repeats": repeats.std(ddof=1) if len(repeats) > 1 else np.nan,
            }
        )
    return pd.DataFrame(rows)


def difference_table(study: Study, held_out: HeldOut) -> pd.DataFrame:
    """Each model's balanced error minus each earlier one's, on the same patients."""
    wrong = {model: held_out.wrong(model, study.poor) for model in held_out.models}
    rows = [
        (
            model,
            reference,
            *astuple(measures.error_difference(wrong[model], wrong[reference], study.poor)),
        )
        for reference, model in combinations(held_out.models, 2)
    ]
    return pd.DataFrame(rows, columns=["model", "reference", "difference", "lower", "upper"])


def patient_table(study: Study, held_out: HeldOut, hard: Bools | None) -> pd.DataFrame:
    """Each patient's route in the whole cohort, and error rate under each model."""
    table = pd.DataFrame({"sample": study.samples, "truth": study.poor.astype(int)})
    if hard is not None:
        table["route"] = np.where(hard, "hard", "easy")
    for model in held_out.models:
        table[model] = pd.DataFrame(held_out.wrong(model, study.poor)).mean()
    return table


def router_table(study: Study, held_out: HeldOut) -> pd.DataFrame | None:
    """Each variable's share of folds as ``multistep``'s router, and its weight in ``averaged``."""
    table = pd.DataFrame({"variable": [variable.name for variable in study.variables]})
    if "multistep" in held_out.models:
        counts = held_out.router_counts
        table["share_of_folds"] = [counts[j] / counts.total() for j in range(len(table))]
    if "averaged" in held_out.models:
        table["averaged_weight"] = fit_averaged(study.whole()).router_weights
    return table if len(table.columns) > 1 else None


def problem_table(held_out: HeldOut) -> pd.DataFrame:
    folds = held_out.router_counts.total()
    rows = [
        (model, problem, count / folds, meaning(problem))
        for model in held_out.models
        for (name, problem), count in sorted(held_out.problem_counts.items())
        if name == model
    ]
    return pd.DataFrame(rows, columns=["model", "problem", "share_of_folds", "meaning"])


def _labels(codes: np.typing.NDArray[np.integer], names: tuple[str, ...]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=str))
