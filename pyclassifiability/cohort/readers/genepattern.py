"""The GCT expression format and its CLS file of classes."""

import itertools
import re
from dataclasses import dataclass

import pandas as pd

from pyclassifiability.cohort.table import Table
from pyclassifiability.errors import InputError

GCT_PREAMBLE_LINES = 2


@dataclass(frozen=True)
class GctSize:
    """What a GCT file's second line declares."""

    genes: int
    samples: int
    annotation_columns: int = 1
    annotation_rows: int = 0

    def check(self, table: Table) -> None:
        found = (len(table), table.frame.shape[1] - 1 - self.annotation_columns)
        if found != (self.genes, self.samples):
            raise InputError(
                f"{table.source}, row 2 declares {self.genes} genes and {self.samples} samples, "
                f"but there are {found[0]} and {found[1]}. If the file is whole, correct that row."
            )


def gct_size(lines: list[str]) -> GctSize | None:
    """The declared size, if these are the first lines of a GCT file."""
    if len(lines) < GCT_PREAMBLE_LINES or not re.fullmatch(r"#1\.[23][\s,;]*", lines[0]):
        return None
    numbers = [int(number) for number in re.findall(r"\d+", lines[1])]
    return GctSize(*numbers) if len(numbers) in (2, 4) else None


def is_cls(lines: list[str]) -> bool:
    return len(lines) > 2 and bool(re.match(r"\d+\s+\d+\s+1\s+#", lines[0] + lines[1]))


def read_cls(lines: list[str], source: str, expression: Table | None) -> Table:
    """A column ``class``. The format has no ids: it follows the expression file's columns."""
    count, names = int(lines[0].split()[0]), lines[1].lstrip("#").split()
    labels = list(itertools.chain.from_iterable(line.split() for line in lines[2:]))
    samples = [str(number + 1) for number in range(count)]
    if expression is not None:
        samples = [str(name) for name in expression.frame.select_dtypes("number").columns]
        samples = [name for name in samples if name.lower() != "description"]
    if not count == len(labels) == len(samples):
        raise InputError(
            f"{source} declares {count} samples and labels {len(labels)}, and there are "
            f"{len(samples)} to match in order. Use the class file that came with the expression."
        )
    # Programs disagree on what 0 and 1 stand for unless they first appear in that order.
    if list(dict.fromkeys(labels)) == [str(code) for code in range(len(names))]:
        labels = [names[int(label)] for label in labels]
    return Table(pd.DataFrame({"class": labels}, pd.Index(samples, name="sample")), source)
