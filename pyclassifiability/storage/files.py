"""Writing one file whole or not at all, and never over someone else's."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pyclassifiability.cohort.spreadsheet import write_csv
from pyclassifiability.errors import InputError
from pyclassifiability.scratch import check_writable, scratch_folder
from pyclassifiability.storage.folder import (
    STAGING,
    FileWriter,
    belongs_to_results,
    checksum,
)

# Release 1 kept no checksum of its predictions, which had one of these headers.
_FIRST_HEADERS = (
    b"sample,prediction,probability,route,needs_expression\n",
    b"sample,risk,horizon,needs_expression\n",
)


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Refuse a path unless it is free, or holds a file of ours that stands alone."""
    if os.path.lexists(path):
        if not (path.is_file() and is_ours(path)):
            raise InputError(
                f"{path} exists and is not {kind} as pyclassifiability wrote it, so it will not "
                "be replaced. Move it, or choose another file name."
            )
        if belongs_to_results(path.resolve()):
            raise InputError(
                f"{path} is one of the results in its folder, so it will not be replaced. "
                "Choose another file name."
            )
    check_writable(path.parent)


def write_atomically(path: Path, write: FileWriter) -> None:
    """Write a draft, and move it into place once it is whole."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent, STAGING) as staging:
        write(staging / "draft")
        (staging / "draft").replace(path)


def write_predictions(predictions: pd.DataFrame, path: Path) -> None:
    """Write what `predict` gave, replacing nothing but predictions that no one has edited.

    A CSV file has no room for its own checksum, so that goes in a hidden file beside it.
    """
    target = path.resolve()
    receipt = target.parent / f".{target.name}.sha256"

    def write(draft: Path) -> None:
        write_csv(predictions, draft)
        known = {checksum(draft).encode()}
        if receipt.is_file():
            known.update(receipt.read_bytes().split())

        def is_ours(file: Path) -> bool:
            return checksum(file).encode() in known or _is_first_release_of(draft, file)

        check_replaceable(path, is_ours, "a file of predictions")
        # The receipt goes first and lists both versions, so a kill in between blocks nothing.
        digests = "".join(f"{checksum(file)}\n" for file in (draft, target) if file.exists())
        write_atomically(receipt, lambda file: file.write_text(digests, encoding="ascii"))

    check_writable(path.parent)
    write_atomically(path, write)


def _is_first_release_of(draft: Path, file: Path) -> bool:
    """Tell whether the file holds the draft's own predictions, in release 1's fewer columns."""
    with file.open("rb") as lines:
        if lines.readline(200) not in _FIRST_HEADERS:
            return False
    try:
        old, new = (pd.read_csv(table, dtype=str, na_filter=False) for table in (file, draft))
        return len(old) == len(new) and all(_same(old[name], new[name]) for name in old)
    except (ValueError, KeyError):
        return False


def _same(old: pd.Series, new: pd.Series) -> bool:
    differing = old != new
    if old.name in ("probability", "risk"):
        return np.allclose(old[differing].astype(float), new[differing].astype(float), 1e-12, 0)
    return not differing.any()
