"""Writing one file whole or not at all, and never over someone else's."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from pyclassifiability.errors import InputError


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    if os.path.lexists(path) and not (path.is_file() and is_ours(path)):
        raise InputError(
            f"{path} exists and is not {kind} as pyclassifiability wrote it, so it will not be "
            "replaced. Choose another file name."
        )
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written to nor made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to. Choose another.")


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as staging:
        draft = Path(staging) / "draft"
        write(draft)
        draft.replace(path)
