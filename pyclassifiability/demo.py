"""The real cohort that ships with the package; data/README.md has its credit."""

from pathlib import Path
from typing import Any

from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.read import read_cohort

_DATA = Path(__file__).parent / "data"


def demo_cohort(**options: Any) -> Cohort:
    """124 breast cancers from GEO series GSE1992, by way of SurvSet and survJamda.data.

    Poor prognosis is relapse before 36 months, and good is follow-up beyond that. Options of
    ``read_cohort`` override this: ``poor_before=None, good_after=None`` keeps the survival times.
    """
    defaults: dict[str, Any] = {
        "variables": ["age", "er_positive", "node_status", "grade", "size"],
        "time": "rfs_months",
        "event": "rfs_event",
        "poor_before": 36,
        "good_after": 36,
    }
    files = _DATA / "gse1992_expression.csv.bz2", _DATA / "gse1992_clinical.csv"
    return read_cohort(*files, **defaults | options)
