"""What a verification found, stage by stage."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Tally:
    """Agreements by stage, and the first divergence met."""

    agreeing: dict[str, int] = field(default_factory=dict)
    checked: dict[str, int] = field(default_factory=dict)
    first_divergence: str | None = None

    def count(self, stage: str, agreeing: int, checked: int, divergence: str | None) -> None:
        self.agreeing[stage] = self.agreeing.get(stage, 0) + agreeing
        self.checked[stage] = self.checked.get(stage, 0) + checked
        self.first_divergence = self.first_divergence or divergence

    def table(self, unit: str) -> pd.DataFrame:
        rows = [(stage, self.agreeing[stage], self.checked[stage], unit) for stage in self.checked]
        return pd.DataFrame(rows, columns=["stage", "agreeing", "checked", "unit"])


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """Agreement between a comparison and another implementation.

    Attributes
    ----------
    subject
        What was set against what.
    stages
        ``stage, agreeing, checked, unit``.
    first_divergence
        Where the two first part, or None.
    unchecked
        Each model that could not be checked, with the reason.
    """

    subject: str
    stages: pd.DataFrame
    first_divergence: str | None
    unchecked: dict[str, str]

    @property
    def agrees(self) -> bool:
        return self.first_divergence is None

    def summary(self) -> str:
        counts = [
            f"  {stage:28}{agreeing:>7,} of {checked:,} {unit} agree"
            for stage, agreeing, checked, unit in self.stages.itertuples(index=False)
        ]
        skipped = [f"Not checked: {model}, as {why}." for model, why in self.unchecked.items()]
        verdict = "No difference." if self.agrees else f"First divergence: {self.first_divergence}"
        return "\n".join([self.subject, *counts, *skipped, verdict])

    __repr__ = summary
