"""Tables from R's own files, and limma's transformation of counts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from r_bridge.session import call

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class RTable:
    """A numeric matrix, or columns of numbers and of text, of which ``factors`` were factors."""

    name: str
    row_names: list[str] | None
    column_names: list[str]
    columns: Numbers | list[Numbers | list[str | None]]
    factors: list[int]


def read_r_table(
    path: Path, is_workspace: bool, part: Literal["expression", "clinical"], name: str | None
) -> RTable | list[str]:
    """The table for this part of a cohort or, if there is not just one, the names on offer."""
    found = call("read_table", path=str(path), workspace=is_workspace, part=part, name=name).value
    if "choices" in found:
        return list(found["choices"])
    factors = [int(position) - 1 for position in found["factors"]]
    names = found["row_names"], found["column_names"]
    return RTable(found["name"][0], *names, found["columns"], factors)


def voom(counts: Numbers, library_sizes: Numbers) -> Numbers:
    """``limma::voom``'s log2 counts per million, for genes by samples."""
    return np.asarray(call("log_counts", counts=counts, sizes=library_sizes).value)
