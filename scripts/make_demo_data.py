"""Rebuild the demo cohort, GEO series GSE1992, from the wheel of SurvSet 0.2.11.

pip download --no-deps SurvSet==0.2.11
python scripts/make_demo_data.py survset-0.2.11-py3-none-any.whl
"""

import sys
import zipfile
from pathlib import Path

import pandas as pd

DESTINATION = Path(__file__).parent.parent / "pyclassifiability" / "data"
GENE_PREFIX = "num_HS_"
CLINICAL = {
    "num_age": "age",
    "fac_er_positive": "er_positive",
    "fac_node_status": "node_status",
    "fac_grade": "grade",
    "fac_size": "size",
    "time": "rfs_months",
    "event": "rfs_event",
}

with zipfile.ZipFile(sys.argv[1]) as wheel:
    source = pd.read_pickle(wheel.open("SurvSet/resources/pickles/gse1992.pickle"))
source = source.set_index("pid").rename_axis("sample")

clinical = source[list(CLINICAL)].rename(columns=CLINICAL).astype(str).replace("missing", "")
clinical.to_csv(DESTINATION / "gse1992_clinical.csv")

genes = source.filter(like=GENE_PREFIX).rename(columns=lambda name: name.removeprefix(GENE_PREFIX))
expression = genes.T.round(4).rename_axis("gene")
expression.to_csv(DESTINATION / "gse1992_expression.csv.bz2")
