"""Data frames as .rds files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from r_bridge.session import call


def write_data_frame(columns: Mapping[str, object], path: Path) -> None:
    """Each column is an array of numbers or of bools, or a list of text. NaN and "" become NA."""
    values = {f"column{j}": column for j, column in enumerate(columns.values())}
    logical = [isinstance(c, np.ndarray) and c.dtype == bool for c in columns.values()]
    call(
        "write_data_frame",
        path=str(path),
        names=list(columns),
        logical=logical,
        seed=None,
        **values,
    )
