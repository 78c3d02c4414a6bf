"""A comparison on time to an event: its measures, paired differences and result."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from pyclassifiability.analyses.compare.result import Comparison, RoutingVerdict, routing_verdict
from pyclassifiability.analyses.risks.curves import RiskCurves
from pyclassifiability.analyses.risks.estimates import validated_estimates
from pyclassifiability.analyses.risks.scoring import Scoring
from pyclassifiability.analyses.risks.tables import failure_table, performance_tables
from pyclassifiability.evaluation import HeldOut, Plan
from pyclassifiability.learners.regression import BASELINE
from pyclassifiability.resampling.workers import Workers

_HEADLINE = {"auc": "AUC", "brier": "Brier", "calibration_slope": "slope"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskComparison(Comparison, RiskCurves):
    """A `Comparison` on time to an event, with or without competing events.

    Attributes
    ----------
    performance
        ``model, c_index, lower, upper``, and the ``auc``, ``brier`` and ``calibration_slope`` at
        the horizon; summary.csv.
    differences
        ``measure, model, reference, difference, lower, upper``: paired, for every measure.
    measures, left_out, roc, auc_over_time, calibration, decision_curve
        As in `RiskValidation`. The model ``baseline`` has no covariates.
    predictions
        ``repeat, fold, sample, model``, the ``risk`` by the horizon, ``router`` and ``route``.
    patients
        ``sample, time, status, route``, and the mean held-out risk under each model.
    failed_resamples
        ``repeat, fold, reason``: each fold that could not be fitted or scored.

    Examples
    --------
    >>> cohort = pc.demo_cohort(poor_before=None, good_after=None)
    >>> result = pc.compare(cohort, horizon=36, models=["clinical"], repeats=1, jobs=1)
    >>> result.performance.columns[:4].tolist()
    ['model', 'c_index', 'lower', 'upper']
    """

    failed_resamples: pd.DataFrame

    @property
    def verdict(self) -> RoutingVerdict | None:
        """Whether routing raised the c-index; None unless its two sources were compared too."""
        gains = self._deciding_differences()
        return routing_verdict(gains.assign(difference=-gains["difference"], upper=-gains["lower"]))

    def other_files(self) -> dict[str, Any]:
        return {}

    def _deciding_differences(self) -> pd.DataFrame:
        return self.differences[self.differences["measure"] == "c_index"].drop(columns="measure")

    def _heading(self) -> str:
        horizon = self.cohort.dictionary.time(self.run["options"]["horizon"])
        return f"{self.cohort.outcome}; risks at {horizon}"

    def _table(self) -> str:
        table = self.performance.set_index("model").rename_axis(None)
        shown = table[list(_HEADLINE)].rename(columns=_HEADLINE)
        c_indexes = [str(self.estimate("c_index", model)) for model in table.index]
        shown.insert(0, "c-index (95% interval)", c_indexes)
        if gains := self.gains():
            shown.insert(1, "gain over clinical", [str(gains.get(m, "")) for m in table.index])
        return shown.to_string(float_format="{:.3f}".format, na_rep="-")


def risk_tables(workers: Workers[Plan], held_out: HeldOut, cutoff: float) -> dict[str, Any]:
    """Score the held-out risks, the baseline's among them, and return the tables by name."""
    study, models = workers.shared.study, [name for name in held_out.models if name != BASELINE]
    pairs = {f"{model} less {other}": (model, other) for other, model in combinations(models, 2)}
    scoring = Scoring.of(study.outcome, study.horizon, cutoff, (), pairs)
    tables = performance_tables(
        validated_estimates(workers, held_out, scoring), scoring, study.outcome
    )
    paired = tables["measures"][tables["measures"]["model"].isin(pairs)]
    differences = pd.DataFrame([pairs[p] for p in paired["model"]], columns=["model", "reference"])
    differences.insert(0, "measure", paired["measure"].to_numpy())
    differences[["difference", "lower", "upper"]] = paired[["validated", "lower", "upper"]].values
    for name in "measures", "auc_over_time":
        tables[name] = tables[name][~tables[name]["model"].isin(pairs)].reset_index(drop=True)

    by_measure = tables["measures"].set_index(["measure", "model"])
    performance = by_measure.loc["c_index"].loc[models, ["validated", "lower", "upper"]]
    for measure in _HEADLINE:
        performance[measure] = by_measure.loc[measure, "validated"]
    return tables | {
        "performance": performance.rename(columns={"validated": "c_index"}).reset_index(),
        "differences": differences,
        "failed_resamples": failure_table(held_out),
    }
