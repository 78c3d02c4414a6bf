"""The largest inputs that are read. They are far above real cohorts."""

from pyclassifiability.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 250_000
MAX_CELLS = 1_000_000_000
MAX_CLINICAL_CELLS = 5_000_000
FEW_COLUMNS = 20  # Tables this narrow, such as folds and predictions, may have more cells.
MAX_LINE = 16_000_000
MAX_TABLE_BYTES = 256_000_000  # Any table but the expression matrix, unpacked.
MAX_WORKBOOK_BYTES = 1_000_000_000  # Unpacked.


def check_shape(source: str, rows: int, columns: int) -> None:
    check(source, columns, MAX_COLUMNS, "columns")
    check(source, rows, MAX_ROWS, "rows")
    check(source, rows * columns, MAX_CELLS, "cells")


def check(source: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(
            f"{source} is over the limit of {limit:,} {unit}. Check that it is the right file, "
            "in the right place in the command, or cut it down to the cohort's samples and genes."
        )
