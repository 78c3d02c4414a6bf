"""The model file: JSON with a format number and a checksum. Reading it runs nothing."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from pyclassifiability.errors import InputError
from pyclassifiability.storage.files import check_replaceable, write_atomically

# Every later release must read this one.
FORMAT = 1
MAX_BYTES = 100_000_000
_KIND = "pyclassifiability model"

Content = TypeVar("Content")


def check_model_path(path: Path) -> None:
    """Refuse a path that a model could not be saved to."""
    check_replaceable(path, _is_model_file, "a model file")


def write_model(content: msgspec.Struct, path: Path) -> None:
    check_model_path(path)
    plain = json.loads(msgspec.json.encode(content, enc_hook=lambda array: array.tolist()))
    document = {"kind": _KIND, "format": FORMAT, "sha256": _checksum(plain), **plain}
    # One line for each part keeps the long lists of numbers from burying the rest.
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items()]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    write_atomically(path, lambda draft: draft.write_text(text, encoding="ascii"))


def read_model(path: Path, kind: type[Content]) -> Content:
    try:
        return msgspec.convert(_read_content(path), kind, dec_hook=_as_array)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{path} holds a model that this release cannot read ({error}). "
            "Upgrade pyclassifiability, or fit the model again."
        ) from None


def _read_content(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Make one with 'fit' or 'added-value'.")
    try:
        document = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.pop("kind", None) != _KIND:
        raise InputError(
            f"{path} is not a model file, or is cut short. "
            "Give the JSON file that 'fit' or 'added-value' wrote."
        )
    if (found := document.pop("format", None)) != FORMAT:
        raise InputError(
            f"{path} is in format {found!r}, and this release reads format {FORMAT}. "
            "Upgrade pyclassifiability."
        )
    if document.pop("sha256", None) != _checksum(document):
        raise InputError(
            f"{path} has been edited or damaged: its checksum does not match. "
            "Use the original file, or fit the model again."
        )
    return document


def _is_model_file(path: Path) -> bool:
    try:
        _read_content(path)
    except InputError:
        return False
    return True


def _checksum(content: dict[str, Any]) -> str:
    """Of the values alone, so that another program may lay the JSON out anew."""
    as_floats = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()


def _as_array(kind: Any, values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype.kind not in "bif":
        raise TypeError("Expected an array of numbers")
    return array
