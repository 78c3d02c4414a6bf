"""Reading back what an analysis stored."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pyclassifiability.analyses.result import RUN_FORMAT
from pyclassifiability.errors import InputError

RECORD = "run.json"


def read_record(directory: Path) -> dict[str, Any]:
    """A result folder's run.json."""
    path = directory / RECORD
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not isinstance(record, dict) or record.get("package") != "pyclassifiability":
        raise InputError(f"{path} was not written by pyclassifiability. Choose another folder.")
    if record["format"] > RUN_FORMAT:
        raise InputError(f"{path} comes from a later pyclassifiability. Upgrade to read it.")
    return record


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
