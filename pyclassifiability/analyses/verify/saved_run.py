"""A finished comparison, read back from its folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability.analyses.stored import COHORT, read_options, read_study
from pyclassifiability.cohort.read import read_table
from pyclassifiability.errors import InputError
from pyclassifiability.models.settings import MODEL_NAMES, PAPER_MODELS, Settings
from pyclassifiability.models.training import Study
from pyclassifiability.options import Seed
from pyclassifiability.resampling.fold_tables import folds_from_table, keyed_by_fold
from pyclassifiability.resampling.folds import Folds
from pyclassifiability.storage.folder import (
    RECORD,
    Record,
    changed_files,
    damaged,
    read_record,
    refuse_changed,
)

# Each replaceable classifier, and the models that would use it.
_PLUGINS = {
    "gene_classifier": ("expression", "prevalidation", "forest", "multistep", "averaged"),
    "clinical_classifier": ("clinical", "prevalidation", "multistep"),
}
_SAVED_COLUMNS = ("truth", "probability", "router", "route")


class _Options(msgspec.Struct):
    """The options in a comparison's record that are needed to fit its models again."""

    models: tuple[str, ...]
    seed: Seed
    switches: dict[str, Any]

    def __post_init__(self) -> None:
        if not self.models or not set(self.models) <= set(MODEL_NAMES):
            raise ValueError(f"the models cannot be {list(self.models)}")


@dataclass(frozen=True)
class SavedRun:
    """``plugged`` gives the scikit-learn classifier of each model that used one."""

    directory: Path
    study: Study
    genes: list[str]
    folds: Folds
    models: tuple[str, ...]
    plugged: dict[str, str]
    record: Record

    @classmethod
    def read(cls, directory: str | PathLike[str]) -> "SavedRun":
        directory = Path(directory)
        record = read_record(directory)
        if record.analysis != "compare":
            raise InputError(f"{directory} holds '{record.analysis}' results, not a comparison.")
        refuse_changed(directory, record, [COHORT])
        try:
            options = msgspec.convert(record.options, _Options)
            switches, models = {"cut": "half", **options.switches}, options.models
            plugged: dict[str, str] = {}
            for plugin, users in _PLUGINS.items():
                if classifier := switches.pop(plugin, None):
                    plugged |= {model: classifier for model in users if model in models}
            study, genes = read_study(directory, Settings(**switches), options.seed)
        except (TypeError, ValueError, LookupError, msgspec.ValidationError) as error:
            raise damaged(directory, f"{RECORD}'s options cannot be used: {error}") from None
        path = directory / "folds.csv"
        with _reading(path):
            folds = folds_from_table(read_table(path), study.samples, str(path))
        return cls(directory, study, genes, folds, models, plugged, record)

    @property
    def unchecked(self) -> dict[str, str]:
        """Each model that the plain script lacks, with the reason."""
        own = [model for model in self.models if model not in PAPER_MODELS]
        return {
            **{model: f"it used scikit-learn's {name}" for model, name in self.plugged.items()},
            **dict.fromkeys(own, "it is this package's own model, which the script lacks"),
        }

    def scripted_models(self) -> tuple[str, ...]:
        """The models that the plain script can fit."""
        if models := tuple(model for model in self.models if model not in self.unchecked):
            return models
        reasons = "; ".join(f"{model}: {reason}" for model, reason in self.unchecked.items())
        raise InputError(f"The plain R script has none of this run's models ({reasons}).")

    def refittable_models(self) -> tuple[str, ...]:
        """The models that can be fitted again from this folder."""
        return tuple(model for model in self.models if model not in self.plugged)

    def predictions(self) -> pd.DataFrame:
        """The saved predictions, which must be as many as the folds and models call for."""
        path = self.directory / "predictions.csv"
        with _reading(path):
            table = read_predictions(path, self.study.samples)
        expected = np.count_nonzero(self.folds.assignment) * len(self.models)
        if len(table) != expected:
            cause = f"predictions.csv has {len(table):,} rows, and folds.csv calls for {expected:,}"
            raise damaged(self.directory, cause)
        if lacking := [name for name in _SAVED_COLUMNS if name not in table]:
            raise damaged(self.directory, f"predictions.csv lacks {', '.join(lacking)}")
        return table

    def edited_files(self) -> list[str]:
        """Those of the tables behind the predictions that no longer match their record."""
        return changed_files(self.directory, self.record, ("predictions.csv", "folds.csv"))

    def edited_option(self) -> str | None:
        """An option that run.json states otherwise than the run used it, in words."""
        stated, used = (
            {**options, **options["switches"], "switches": None}
            for options in (self.record.options, read_options(self.directory))
        )
        for name, value in used.items():
            if stated.get(name) != value:
                return f"run.json gives {name} as {stated.get(name)}, but the run used {value}."
        return None


@contextmanager
def _reading(table: Path) -> Iterator[None]:
    """A reader's advice on mending a table is for the user's own, not for one that a run wrote."""
    try:
        yield
    except InputError as error:
        raise damaged(table.parent, f"{table.name} is missing or cannot be read") from error


def read_predictions(path: str | PathLike[str], samples: Sequence[str]) -> pd.DataFrame:
    """A table of ``repeat, fold, sample, model, prediction`` with typed keys and classes."""
    table = keyed_by_fold(read_table(path), samples, str(path), ["model", "prediction"])
    table["model"] = table["model"].str.strip().str.lower()
    text = table["prediction"].str.strip().str.lower().replace({"true": "1", "false": "0"})
    table["prediction"] = pd.to_numeric(text, errors="coerce")
    for faulty, fault in (
        (~table["prediction"].isin([0, 1]), "the prediction must be 0 (good) or 1 (poor)"),
        (table.duplicated(["repeat", "sample", "model"]), "this row is there twice; keep one"),
    ):
        if faulty.any():
            row = table[faulty].iloc[0]
            raise InputError(
                f"{path}, repeat {row['repeat']}, sample {row['sample']!r}, model "
                f"{row['model']!r}: {fault}."
            )
    return table
