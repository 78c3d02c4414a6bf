"""A finished comparison, read back from its folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from pyclassifiability.analyses.stored import (
    COHORT,
    checksum,
    read_options,
    read_record,
    read_study,
)
from pyclassifiability.cohort.read import read_table
from pyclassifiability.errors import InputError
from pyclassifiability.models.settings import PAPER_MODELS, Settings
from pyclassifiability.models.training import Study
from pyclassifiability.resampling.fold_tables import folds_from_table, keyed_by_fold
from pyclassifiability.resampling.folds import Folds

# Each replaceable classifier, and the models that would use it.
_PLUGINS = {
    "gene_classifier": ("expression", "prevalidation", "forest", "multistep", "averaged"),
    "clinical_classifier": ("clinical", "prevalidation", "multistep"),
}


@dataclass(frozen=True)
class SavedRun:
    """``plugged`` gives the scikit-learn classifier of each model that used one."""

    directory: Path
    study: Study
    genes: list[str]
    folds: Folds
    models: tuple[str, ...]
    plugged: dict[str, str]
    record: dict[str, Any]

    @classmethod
    def read(cls, directory: str | PathLike[str]) -> "SavedRun":
        directory = Path(directory)
        record = read_record(directory)
        if record["analysis"] != "compare":
            raise InputError(f"{directory} holds '{record['analysis']}' results, not a comparison.")
        options = record["options"]
        switches, models = {"cut": "half", **options["switches"]}, tuple(options["models"])
        plugged: dict[str, str] = {}
        for plugin, users in _PLUGINS.items():
            if classifier := switches.pop(plugin):
                plugged |= {model: classifier for model in users if model in models}
        try:
            study, genes = read_study(directory, Settings(**switches), options["seed"])
        except (OSError, TypeError, ValueError, BadZipFile) as error:
            raise InputError(
                f"{directory} is damaged ({error}). Run the comparison again."
            ) from None
        path = directory / "folds.csv"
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
        return read_predictions(self.directory / "predictions.csv", self.study.samples)

    def edited_files(self) -> list[str]:
        """Those of the files behind the predictions that no longer match their record."""
        names = ("predictions.csv", "folds.csv", COHORT)
        return [
            name for name in names if checksum(self.directory / name) != self.record["files"][name]
        ]

    def edited_option(self) -> str | None:
        """An option that run.json states otherwise than the run used it, in words."""
        stated, used = (
            {**options, **options["switches"], "switches": None}
            for options in (self.record["options"], read_options(self.directory))
        )
        for name, value in used.items():
            if stated.get(name) != value:
                return f"run.json gives {name} as {stated.get(name)}, but the run used {value}."
        return None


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
