"""Files in, a cohort out."""

import hashlib
import os
from pathlib import Path
from typing import Any

import pandas as pd

from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.cohort.spreadsheet import unescape

File = str | os.PathLike[str]


def read_cohort(expression: File | None, clinical: File, **options: Any) -> Cohort:
    """Read a cohort from files. The options are those of `Cohort`."""
    values = None if expression is None else pd.read_csv(expression, index_col=0)
    cohort = Cohort(values, read_table(clinical), **options)
    for role, path in {"expression": expression, "clinical": clinical}.items():
        if path is not None:
            cohort.checksums[role] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return cohort


def read_table(path: File) -> pd.DataFrame:
    """A small table, with every cell as text."""
    return pd.read_csv(path, dtype=str, keep_default_na=False).map(unescape)
