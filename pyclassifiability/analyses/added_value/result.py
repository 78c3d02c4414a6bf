"""The results of validating risk models, on new patients or by resampling."""

import textwrap
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from pyclassifiability.analyses.added_value.verdict import Verdict, validated
from pyclassifiability.analyses.result import Result
from pyclassifiability.analyses.saved_model import SavedModel
from pyclassifiability.arrays import Floats
from pyclassifiability.learners.nested import RISK_MODELS
from pyclassifiability.storage.folder import FileWriter

_HEADLINE_MEASURES = ("c_index", "auc", "brier", "explained_variation", "calibration_slope")
_WIDTH = 96
GAIN = {"gain": ("combined", "clinical")}


def patient_risks(samples: tuple[str, ...], apparent: Floats, held_out: Floats) -> pd.DataFrame:
    """Return the table of each patient's risks, from two arrays of models x patients."""
    cells = pd.MultiIndex.from_product([samples, RISK_MODELS], names=["sample", "model"])
    risks = {"apparent": apparent.T.ravel(), "held_out": held_out.T.ravel()}
    return pd.DataFrame(risks, index=cells).reset_index()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskValidation(Result):
    """How well the four risk models predict patients whom they were not fitted to.

    The models are ``baseline``, ``clinical``, ``marker`` and ``combined``; ``gain`` is combined
    less clinical. ``lower`` and ``upper`` are the validated value's 95% interval. ``apparent`` is
    the model's score on its own training patients, and is empty in an external validation.

    Attributes
    ----------
    model, verdict, scheme, notes
        The fitted models; the answer; the validation in words; and what deserves a look.
    measures
        ``measure, model, apparent, validated, lower, upper``, and the ``repeats`` in which the
        measure was defined.
    left_out
        ``measure, reason``: those that this kind of outcome does not have.
    roc
        ``model, false_positive_rate``, and the ``apparent`` and ``validated`` sensitivity.
    auc_over_time
        ``model, time, apparent, validated, lower, upper``. None for two classes.
    calibration
        ``model, group, predicted, observed, lower, upper, apparent_predicted, apparent_observed``.
    decision_curve
        ``model`` (also "treat all"), ``threshold``, and ``apparent`` and ``validated`` net benefit.
    reclassification
        ``outcome``, the ``clinical`` and the ``combined`` risk category, and the ``apparent`` and
        ``validated`` number of patients; censoring weights and averaging make these fractional.
    patient_risks
        ``sample, model, apparent``, and the mean ``held_out`` risk.
    risk_groups
        ``group, marker`` (low or high), ``patients, events, risk, risk_lower, risk_upper``; on the
        high rows, ``ratio, lower, upper, p_value`` against low. None without a grouping.
    risk_group_test
        One row: ``test, chi_squared, p_value, high_above, patients, without_group``.
    risk_group_curves
        ``group, marker, time, risk, at_risk, events, censored``, from time 0. ``risk`` is 1 -
        Kaplan-Meier, or Aalen-Johansen with competing events. None for two classes.

    Examples
    --------
    >>> result = pc.added_value(pc.simulate("additive", genes=100), repeats=1)
    >>> isinstance(result, pc.RiskValidation), result.measures["model"].unique().tolist()
    (True, ['baseline', 'clinical', 'marker', 'combined', 'gain'])
    """

    analysis: ClassVar[str] = "validate"

    model: SavedModel
    verdict: Verdict
    scheme: str
    measures: pd.DataFrame
    left_out: pd.DataFrame
    roc: pd.DataFrame
    auc_over_time: pd.DataFrame | None
    calibration: pd.DataFrame
    decision_curve: pd.DataFrame
    reclassification: pd.DataFrame
    patient_risks: pd.DataFrame
    risk_groups: pd.DataFrame | None
    risk_group_test: pd.DataFrame | None
    risk_group_curves: pd.DataFrame | None

    def summary(self) -> str:
        """The verdict, the main validated measures, and any notes."""
        horizon = self.model.horizon
        at = "" if horizon is None else f"; risks at {horizon:g}"
        heading = f"Validated on {len(self.cohort)} patients by {self.scheme}{at}:"
        paragraphs = [self.verdict.text, heading, self.verdict.explained_variation, *self.notes]
        verdict, heading, *rest = (textwrap.fill(text, _WIDTH) for text in paragraphs if text)
        return "\n\n".join([verdict, f"{heading}\n{self._headline_table()}", *rest])

    def _headline_table(self) -> str:
        shown = [name for name in _HEADLINE_MEASURES if name in set(self.measures["measure"])]
        if self.model.horizon is None:
            shown.remove("c_index")
        wide = self.measures.pivot(index="measure", columns="model", values="validated")
        table = wide.reindex(index=shown, columns=RISK_MODELS).rename_axis(index=None, columns=None)
        table["gain (95% interval)"] = [
            str(validated(self.measures, name, "gain")) for name in shown
        ]
        return table.to_string(float_format="{:.3f}".format, na_rep="")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AddedValue(RiskValidation):
    """A :class:`RiskValidation` by resampling, with the models of the whole cohort.

    Attributes
    ----------
    folds
        ``repeat, fold, sample``: the held-out patients. The bootstrap lists everyone, with their
        number of ``copies`` in the training sample.
    coefficients
        ``model, variable, term, coefficient, standard_error, ratio, lower, upper, p_value``. The
        ratio is of odds, hazards or subdistribution hazards.
    proportional_hazards
        ``variable, chi_squared, df, p_value`` in the combined model. None for two classes.
    nomogram
        The combined model's ``nomogram_scales``. Use it only if ``verdict.nomogram_obstacles`` is
        empty.
    failed_resamples
        ``repeat, fold, reason``: each one that could not be fitted or scored.
    problems
        ``model, problem, in_final_model``, the number and ``share`` of ``resamples``, ``meaning``.
    drivers
        ``kind, name, effect``: the variables and the leading genes of the combined model.
    genes, gene_discovery, gene_counts
        As in :class:`~pyclassifiability.analyses.genes.GeneTables`. None with a marker column.

    Examples
    --------
    >>> result = pc.added_value(pc.simulate("additive", genes=100), repeats=1)
    >>> result.verdict.measure, len(result.folds)
    ('auc', 80)
    """

    analysis: ClassVar[str] = "added-value"

    folds: pd.DataFrame
    coefficients: pd.DataFrame
    proportional_hazards: pd.DataFrame | None
    nomogram: pd.DataFrame | None
    failed_resamples: pd.DataFrame
    problems: pd.DataFrame
    drivers: pd.DataFrame
    genes: pd.DataFrame | None = None
    gene_discovery: pd.DataFrame | None = None
    gene_counts: pd.DataFrame | None = None

    @property
    def saved_model(self) -> SavedModel:
        """The whole cohort's models, to ``predict``, ``validate`` or ``save``."""
        return self.model

    def other_files(self) -> dict[str, FileWriter]:
        return {"model.json": self.model.save}
