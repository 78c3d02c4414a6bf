"""Every figure of the reports. Each function takes a result and optional axes, and returns axes."""

from pyclassifiability.report.figures.accuracy import (
    auc_over_time,
    calibration,
    decision_curve,
    four_models,
    roc,
)
from pyclassifiability.report.figures.errors import balanced_errors, performance, within_groups
from pyclassifiability.report.figures.genes import gene_counts, gene_stability
from pyclassifiability.report.figures.groups import reclassification, risk_groups
from pyclassifiability.report.figures.nomogram import nomogram
from pyclassifiability.report.figures.patients import heat_map, patient_errors
from pyclassifiability.report.figures.routes import routers, routing
from pyclassifiability.report.labels import COLOURS

__all__ = [
    "COLOURS",
    "auc_over_time",
    "balanced_errors",
    "calibration",
    "decision_curve",
    "four_models",
    "gene_counts",
    "gene_stability",
    "heat_map",
    "nomogram",
    "patient_errors",
    "performance",
    "reclassification",
    "risk_groups",
    "roc",
    "routers",
    "routing",
    "within_groups",
]
