"""For each kind of result: its page, its figures, and its files besides the tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyclassifiability import figures
from pyclassifiability.analyses.added_value.result import AddedValue
from pyclassifiability.analyses.compare.over_time import RiskComparison
from pyclassifiability.analyses.compare.result import Comparison
from pyclassifiability.analyses.result import Result
from pyclassifiability.analyses.validate.pooled import PooledValidation
from pyclassifiability.analyses.validate.result import (
    MarkerValidation,
    Validation,
    ValidationOverTime,
)
from pyclassifiability.report import answers
from pyclassifiability.report.risk_thirds import has_risk_thirds
from pyclassifiability.storage.analysed_cohort import COHORT

Draw = Callable[..., Any]
Shown = dict[Draw, Callable[[Any], bool]]


@dataclass(frozen=True)
class Kind:
    """``figures`` maps each figure's function to whether a result's report shows it."""

    template: str
    answer: Callable[[Any], answers.Answer]
    figures: Shown
    other_files: tuple[str, ...] = ()

    def every_figure(self) -> dict[str, Draw]:
        return {draw.__name__: draw for draw in self.figures}

    def figures_of(self, result: Result) -> dict[str, Draw]:
        return {draw.__name__: draw for draw, shown in self.figures.items() if shown(result)}


def _always(_: Result) -> bool:
    return True


def _has(attribute: str) -> Callable[[Any], bool]:
    return lambda result: getattr(result, attribute) is not None


_GENE_FIGURES = {figures.gene_stability: _has("genes"), figures.gene_counts: _has("gene_counts")}
_CENTRES: Shown = {figures.centres: _has("centres")}
_CURVES: Shown = {
    figures.roc: _always,
    figures.auc_over_time: _has("auc_over_time"),
    figures.calibration: _always,
    figures.risk_thirds: has_risk_thirds,
    figures.decision_curve: _always,
    **_CENTRES,
}
_FOR_WHOM: Shown = {
    figures.subgroups: _has("subgroups"),
    figures.assay_policy: _has("assay_policy"),
}
_ROUTING_FIGURES: Shown = {
    figures.routing: _has("rule"),
    figures.routers: _has("routers"),
    **_FOR_WHOM,
}
_RISK_FIGURES: Shown = {
    figures.four_models: _always,
    **_CURVES,
    figures.reclassification: _always,
    figures.risk_groups: _has("risk_group_curves"),
}
_KINDS: dict[type, Kind] = {
    Comparison: Kind(
        "compare.html",
        answers.of_comparison,
        {
            figures.balanced_errors: _always,
            figures.patient_errors: _always,
            **_ROUTING_FIGURES,
            figures.within_groups: _has("within_groups"),
            figures.heat_map: _has("genes"),
            **_GENE_FIGURES,
            **_CENTRES,
        },
        (COHORT,),
    ),
    RiskComparison: Kind(
        "compare_over_time.html",
        answers.of_comparison_over_time,
        {figures.c_indexes: _always, **_CURVES, **_ROUTING_FIGURES, **_GENE_FIGURES},
    ),
    ValidationOverTime: Kind("validation_over_time.html", answers.of_validation_over_time, _CURVES),
    AddedValue: Kind(
        "added_value.html",
        answers.of_risk_models,
        {
            **_RISK_FIGURES,
            **_FOR_WHOM,
            **_GENE_FIGURES,
            figures.nomogram: lambda result: (
                result.verdict and not result.verdict.nomogram_obstacles
            ),
        },
        ("model.json",),
    ),
    PooledValidation: Kind("validation_pooled.html", answers.of_pooled, {figures.cohorts: _always}),
    MarkerValidation: Kind("validation_of_marker.html", answers.of_risk_models, _RISK_FIGURES),
    Validation: Kind(
        "validation.html",
        answers.of_validation,
        {figures.performance: _always, figures.roc: _always, **_CENTRES},
    ),
}


def kind_of(result_type: type[Result]) -> Kind:
    return next(_KINDS[base] for base in result_type.__mro__ if base in _KINDS)
