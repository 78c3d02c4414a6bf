"""What a comparison found."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import pandas as pd

from pyclassifiability.analyses.compare.verdict import RoutingVerdict, routing_verdict
from pyclassifiability.analyses.result import FileWriter, Result
from pyclassifiability.analyses.stored import COHORT, write_cohort


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    """The cross-validated performance of each model. Poor prognosis is class 1.

    Attributes
    ----------
    performance
        Balanced error with its 95% interval, sensitivity, specificity and AUC; summary.csv.
    differences
        Paired differences in balanced error, with intervals.
    predictions, folds
        Every held-out prediction, and the folds.
    patients
        Each patient's route, and error rate under each model.
    problems
        What went wrong in fitting, and in what share of folds.
    routers
        Each variable's share of folds as ``multistep``'s router, and its weight as the router in
        the whole cohort's ``averaged`` model. None without either model.
    within_groups
        The errors inside the easy and the hard group. None without ``multistep``.
    permutations
        The permutation tests, if asked for.
    genes, gene_discovery, gene_counts
        Each gene's false discovery rate and selection stability; the estimate of genes missed;
        and, if asked for, accuracy against the number of genes.
    """

    analysis: ClassVar[str] = "compare"
    renamed_files: ClassVar[dict[str, str]] = {"performance": "summary"}

    performance: pd.DataFrame
    differences: pd.DataFrame
    predictions: pd.DataFrame
    folds: pd.DataFrame
    patients: pd.DataFrame
    problems: pd.DataFrame
    routers: pd.DataFrame | None
    within_groups: pd.DataFrame | None
    permutations: pd.DataFrame | None
    genes: pd.DataFrame | None = None
    gene_discovery: pd.DataFrame | None = None
    gene_counts: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @property
    def rule(self) -> str | None:
        """The whole cohort's routing rule in words, such as "hard when grade > 2.4"."""
        rule: str | None = self.run["rule"]
        return rule

    @property
    def verdict(self) -> RoutingVerdict | None:
        """Whether routing helped; None unless its two sources were compared too."""
        return routing_verdict(self.differences)

    def summary(self) -> str:
        options, poor = self.run["options"], int(self.patients["truth"].sum())
        repeats = "" if options["repeats"] == 1 else f", {options['repeats']} repeats"
        lines = [
            f"{poor} poor and {len(self.patients) - poor} good; {options['scheme']}{repeats}",
            "",
            "model          balanced error (95% interval)  sensitivity  specificity   AUC",
            *(
                f"{row['model']:15}{row['balanced_error']:14.2f} ({row['lower']:.2f} to "
                f"{row['upper']:.2f}){row['sensitivity']:13.2f}{row['specificity']:13.2f}"
                f"{row['auc']:6.2f}".replace("   nan", "     -")
                for row in self.performance.to_dict("records")
            ),
            "",
            *self._routing_lines(),
            *self._averaged_lines(),
            *self._test_lines(),
            *self._problem_lines(),
            *(f"Note: {note}" for note in self.notes),
        ]
        return "\n".join(lines).rstrip()

    def other_files(self) -> dict[str, FileWriter]:
        return {COHORT: partial(write_cohort, self.cohort, self.run["options"])}

    def _routing_lines(self) -> list[str]:
        if self.routers is None or self.rule is None:
            return []
        chosen = _largest_first(self.routers, "share_of_folds", above=0)
        hard = (self.patients["route"] == "hard").sum()
        return [
            f"Router, by share of folds: {_shares(chosen, 'variable') or 'none (no errors)'}",
            f"In the whole cohort: {self.rule} ({hard} of {len(self.patients)} patients)",
            *([f"Verdict: {self.verdict}"] if self.verdict else []),
        ]

    def _averaged_lines(self) -> list[str]:
        if self.routers is None or "averaged_weight" not in self.routers:
            return []
        weights = _largest_first(self.routers, "averaged_weight", above=0.05)
        unsplit = f"no split {abs(1 - self.routers['averaged_weight'].sum()):.0%}"
        shares = ", ".join(filter(None, [unsplit, _shares(weights, "variable", "averaged_weight")]))
        return [f"Router weights of averaged (this package's own model): {shares}"]

    def _test_lines(self) -> list[str]:
        if self.permutations is None:
            return []
        tests = zip(self.permutations["test"], self.permutations["p_value"], strict=True)
        return ["Permutation p-values: " + ", ".join(f"{test} {p:.3g}" for test, p in tests)]

    def _problem_lines(self) -> list[str]:
        return [
            f"Note: {problem}, by share of folds: {_shares(rows, 'model')}"
            for problem, rows in self.problems.groupby("problem")
        ]


def _largest_first(table: pd.DataFrame, column: str, above: float) -> pd.DataFrame:
    return table[table[column] > above].sort_values(column, ascending=False, kind="stable")


def _shares(table: pd.DataFrame, label: str, column: str = "share_of_folds") -> str:
    pairs = zip(table[label], table[column], strict=True)
    return ", ".join(
        f"{name} {share:.0%}" if share >= 0.01 else f"{name} <1%" for name, share in pairs
    )
