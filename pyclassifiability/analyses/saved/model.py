"""A fitted model with all that is needed to apply it to new patients."""

import json
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability import __version__
from pyclassifiability.analyses.saved import parts
from pyclassifiability.analyses.saved.applying import Frozen, predict
from pyclassifiability.analyses.saved.model_file import _checksum, read_model, write_model
from pyclassifiability.analyses.saved.overlap import Fingerprints, Identities
from pyclassifiability.analyses.saved.panel import Panel
from pyclassifiability.analyses.saved.units import Range, TimeScale, time_scale
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.options import CLASS_OPTIONS, TIME_OPTIONS, CohortOptions
from pyclassifiability.cohort.read import Data
from pyclassifiability.cohort.wording import counted
from pyclassifiability.models.combined import MultiStep
from pyclassifiability.models.problems import meaning
from pyclassifiability.models.risk.model import RiskModel

# Not `where` or any path, which can name patients.
_KEPT_OPTIONS = (*CLASS_OPTIONS, *TIME_OPTIONS, "marker")


class Training(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a model was fitted to, and how.

    Attributes
    ----------
    rule
        A multi-step model's routing in words.
    ranges, time_scale
        How each numeric variable and the follow-up lay. Files of format 1 lack them.
    """

    patients: int
    outcome: str
    cohort_options: CohortOptions
    model_options: dict[str, Any]
    rule: str | None
    versions: dict[str, str]
    ranges: dict[str, Range] = {}
    time_scale: TimeScale | None = None


class SavedModel(Frozen, frozen=True, eq=False, dict=True):
    """A frozen model, from `fit`, `added_value` or `load_model`. It holds no patient's row.

    Attributes
    ----------
    name
        Which model it is, such as "multistep" or "risk".
    variables, genes
        The clinical variables that it was fitted to, and the genes that it reads.
    training
        The number of patients, the outcome's definition, the options and the versions.
    """

    training: Training
    fingerprints: Fingerprints

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 that identifies the model: that in its file, or that which `save` writes."""
        return _checksum(msgspec.to_builtins(self, enc_hook=lambda array: array.tolist()))

    @property
    def ranges(self) -> dict[str, Range]:
        """The training range of each numeric variable, as far as the file tells."""
        if self.training.ranges or not isinstance(self.model, RiskModel):
            return self.training.ranges
        return {
            self.model.names[term.column.index]: Range(*term.limits, term.whole)
            for term in self.model.regressions["combined"].terms
            if term.form != "factor" and term.column.index < len(self.variables)
        }

    @property
    def time_scale(self) -> TimeScale | None:
        """The scale of the follow-up in training, as far as the file tells."""
        model = self.model
        if self.training.time_scale or not isinstance(model, RiskModel) or not model.follow_up:
            return self.training.time_scale
        baseline = model.regressions["baseline"]
        middle = float(np.median(baseline.times)) or model.follow_up
        return TimeScale(model.follow_up, middle / float(baseline.hazard_at(middle)))

    def predict(
        self,
        clinical: Data,
        expression: Data | None = None,
        *,
        horizon: float | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Predict new patients, without R. Variables and genes are matched by name.

        Parameters
        ----------
        clinical, expression : path or DataFrame
            As for `read_cohort`. A multi-step model needs no expression for hard patients.
        horizon
            For a model of time to an event, when to give the risk; by default as in training.
        **options
            ``where``, ``scale`` (by default as in training) and `read_cohort`'s options for files.

        Returns
        -------
        DataFrame
            ``sample``, ``prediction`` (1 is poor), ``probability`` of poor, ``route`` and
            ``needs_expression``; or for a risk model ``sample``, ``risk``, ``horizon`` and
            ``needs_expression``. Where expression is needed but lacking, the answer is empty.
            Last, ``outside_training`` names the patient's variables that lie beyond their range
            in training.
        """
        return predict(
            self, self.ranges, clinical, expression, horizon, CohortOptions.of(**options)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. No file but an earlier model file is replaced."""
        write_model(self, Path(path))

    def summary(self) -> str:
        """What the model was fitted to, what it needs, and what went wrong in fitting it."""
        training = self.training
        needs = [variable.name for variable in self.variables_used]
        needs += [counted(len(self.genes), "gene")] if self.genes else []
        lines = [
            f"Model '{self.name}', fitted to {training.patients} patients ({training.outcome}).",
            f"It reads: {', '.join(needs) or 'nothing, and gives every patient the same answer'}.",
        ]
        if training.rule is not None:
            lines.append(f"Routing: {training.rule}. Hard patients need no expression.")
        if not isinstance(self.model, RiskModel):
            lines += [f"Note ({problem}): {meaning(problem)}" for problem in self.model.problems]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def freeze(
    model: parts.FittedModel,
    cohort: Cohort,
    name: str = "risk",
    options: Mapping[str, Any] | None = None,
    versions: Mapping[str, str] | None = None,
) -> SavedModel:
    """The saved form of a model that was fitted to this whole cohort."""
    parts.check_savable(model)
    genes, panel, deviations = parts.genes_used(model), None, {}
    if cohort.expression is not None and len(genes):
        panel = Panel.learn(cohort.genes, cohort.expression, genes, cohort.options)
        differences = cohort.expression[:, genes] - panel.medians
        deviations = dict(zip(cohort.samples, differences, strict=True))
    variables, codes, rule = cohort.variables, cohort.codes, None
    if isinstance(model, RiskModel):
        variables = model.inputs
        codes = codes if cohort.marker is None else np.column_stack([codes, cohort.marker])
    elif isinstance(model, MultiStep):
        rule = model.router.in_words(variables, codes)
    frozen = Frozen(name, variables, parts.with_only_genes(model, genes), panel)
    stated = {key: value for key, value in cohort.options.given().items() if key in _KEPT_OPTIONS}
    training = Training(
        len(cohort),
        str(cohort.outcome),
        CohortOptions.of(**stated),
        dict(options or {}),
        rule,
        {"pyclassifiability": __version__, **(versions or {})},
        {v.name: Range.of(x) for v, x in zip(variables, codes.T, strict=True) if v.levels is None},
        time_scale(cohort._table, cohort.options),
    )
    patients = Identities.of(cohort, codes[:, frozen.identifying], deviations)
    return SavedModel(name, variables, frozen.model, panel, training, Fingerprints.of(patients))


def load_model(path: str | os.PathLike[str]) -> SavedModel:
    """Read a model file that `SavedModel.save` wrote."""
    saved = read_model(Path(path), SavedModel)
    parts.check_savable(saved.model)
    # A file of an earlier format would be written otherwise now, and so get another checksum.
    vars(saved)["checksum"] = json.loads(Path(path).read_bytes())["sha256"]
    return saved
