"""Every figure of the reports. Each function takes a result and optional axes, and returns axes."""

from pyclassifiability.report.error_figures import (
    balanced_errors,
    gene_counts,
    gene_stability,
    performance,
    within_groups,
)
from pyclassifiability.report.for_whom_figures import assay_policy, subgroups
from pyclassifiability.report.labels import COLOURS
from pyclassifiability.report.nomogram import nomogram
from pyclassifiability.report.patient_figures import heat_map, patient_errors, routers, routing
from pyclassifiability.report.pooled_figures import centres, cohorts
from pyclassifiability.report.risk_figures import (
    auc_over_time,
    c_indexes,
    calibration,
    decision_curve,
    four_models,
    reclassification,
    risk_groups,
    roc,
)
from pyclassifiability.report.risk_thirds import risk_thirds

__all__ = [
    "COLOURS",
    "assay_policy",
    "auc_over_time",
    "balanced_errors",
    "c_indexes",
    "calibration",
    "centres",
    "cohorts",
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
    "risk_thirds",
    "roc",
    "routers",
    "routing",
    "subgroups",
    "within_groups",
]
