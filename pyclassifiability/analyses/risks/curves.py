"""What every result that judges predicted risks holds."""

from dataclasses import dataclass

import pandas as pd

from pyclassifiability.analyses.result import Result
from pyclassifiability.measures.intervals import Estimate


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskCurves(Result):
    """The tables of measures and curves, whose columns `RiskValidation` describes."""

    measures: pd.DataFrame
    left_out: pd.DataFrame
    roc: pd.DataFrame
    auc_over_time: pd.DataFrame | None
    calibration: pd.DataFrame
    decision_curve: pd.DataFrame

    def estimate(self, measure: str, model: str) -> Estimate:
        """Return one model's validated measure, with its 95% interval."""
        row = (self.measures["measure"] == measure) & (self.measures["model"] == model)
        return Estimate(*self.measures.loc[row, ["validated", "lower", "upper"]].iloc[0])
