"""Writing results whole or not at all, and never over a file that is not our own.

A folder's record, run.json, says which of its files are ours.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability.cohort.cells import write_csv
from pyclassifiability.errors import InputError
from pyclassifiability.scratch import check_writable, held, in_use, scratch_folder

PACKAGE = "pyclassifiability"
RECORD = "run.json"
# Of run.json and the files beside it. Every later release must read this one.
RUN_FORMAT = 3
STAGING = ".writing-"

FileWriter = Callable[[Path], object]

_LOCK = ".pyclassifiability.lock"
# While files are moved into place, this lists the checksums of both the old and the new.
_JOURNAL = ".unfinished-save.json"
_held_folders = ContextVar("held_folders", default=frozenset[Path]())

# A name is relative, and no part of it starts with a dot, so it cannot lead out of the folder.
_Name = Annotated[str, msgspec.Meta(pattern=r"\A[\w-][\w.-]*(/[\w-][\w.-]*)*\Z")]
_Versions = set[tuple[_Name, str]]

# Release 1 kept no checksum of its predictions, which had one of these headers.
_FIRST_HEADERS = (
    b"sample,prediction,probability,route,needs_expression\n",
    b"sample,risk,horizon,needs_expression\n",
)


class Record(msgspec.Struct, frozen=True):
    """What every run.json holds. An analysis may add entries of its own.

    ``inputs`` and ``files`` give the checksum of each file that was read and written, and
    ``call`` is what `rerun` repeats.
    """

    package: str
    format: int
    analysis: str
    files: dict[_Name, str]
    cohort: dict[str, Any] = {}
    options: dict[str, Any] = {}
    simulated: bool = False
    inputs: dict[str, str] = {}
    versions: dict[str, str] = {}
    call: dict[str, Any] | None = None


def read_record(directory: Path) -> Record:
    """Return the record of a folder whose results were saved to the end."""
    if (directory / _JOURNAL).exists():
        raise InputError(
            f"{directory} is half written: its run was stopped while saving, or is saving now. "
            "Run the same command again."
        )
    if not (directory / RECORD).exists():
        raise InputError(f"{directory} holds no results: it has no {RECORD}.")
    return _decode_record(directory / RECORD)


def read_document(directory: Path) -> dict[str, Any]:
    """Return the whole of a run.json that `read_record` accepts, with the analysis's entries."""
    return dict(json.loads((directory / RECORD).read_bytes()))


def changed_files(directory: Path, record: Record, names: Iterable[str]) -> list[str]:
    """Return those of these files that are missing, or are no longer as the run wrote them."""
    return [name for name in names if not _matches(directory / name, record.files.get(name))]


def refuse_changed(directory: Path, record: Record, names: Iterable[str]) -> None:
    """Refuse a folder unless these files are as the run wrote them."""
    if changed := changed_files(directory, record, names):
        raise damaged(directory, f"{RECORD} does not match {', '.join(changed)}")


def damaged(directory: Path, cause: object) -> InputError:
    """Return the error for a folder that cannot be read back."""
    return InputError(
        f"{directory} has been edited or damaged ({cause}). "
        "Restore its files, or run the analysis again into another folder."
    )


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ResultFolder:
    """Our files are those that run.json lists with the checksum that they still have."""

    def __init__(self, directory: str | PathLike[str], analysis: str) -> None:
        self.path, self._analysis = Path(directory), analysis

    def check(self, names: Iterable[str]) -> None:
        """Refuse now, if files of these names could not be written later."""
        with holding(self.path):
            self._refuse_others(names, self._our_files())

    def replace(self, run: Mapping[str, Any], files: Mapping[str, FileWriter]) -> None:
        """Write a run's files in place of the earlier run's, which a failure leaves whole."""
        with holding(self.path):
            self._write({**run, "files": {}}, files)

    def add(self, files: Mapping[str, FileWriter]) -> None:
        """Write further files of the run that is there."""
        with holding(self.path):
            self._write(read_document(self.path), files)

    def _write(self, document: dict[str, Any], files: Mapping[str, FileWriter]) -> None:
        ours = self._our_files()
        self._refuse_others(files, ours)
        with scratch_folder(self.path, STAGING) as staging:
            for name, write in files.items():
                (staging / name).parent.mkdir(exist_ok=True)
                write(staging / name)
                document["files"][name] = checksum(staging / name)
            # A name that the locale could not decode is written as JSON's own escapes.
            text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
            (staging / RECORD).write_text(text, encoding="utf-8", errors="backslashreplace")
            versions = [*ours.items(), *document["files"].items()]
            (staging / _JOURNAL).write_bytes(msgspec.json.encode(versions))
            for name in (_JOURNAL, *files, RECORD):
                (self.path / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(self.path / name)
        for name in (*(ours.keys() - document["files"].keys()), _JOURNAL):
            (self.path / name).unlink()

    def _refuse_others(self, names: Iterable[str], ours: Mapping[str, str]) -> None:
        for name in names:
            check_writable((self.path / name).parent)
            if os.path.lexists(self.path / name) and name not in ours:
                raise InputError(
                    f"{self.path / name} was not written by pyclassifiability, or has been edited "
                    "since, so it will not be replaced. Move it, or choose another folder."
                )

    def _our_files(self) -> dict[str, str]:
        versions = _read_journal(self.path)
        if os.path.lexists(self.path / RECORD):
            record = _decode_record(self.path / RECORD)
            if record.analysis != self._analysis:
                raise InputError(
                    f"{self.path} holds the results of '{record.analysis}'. Choose another folder."
                )
            versions.update(record.files.items())
        root = self.path.resolve()
        return {
            name: digest
            for name, digest in versions
            if (root / name).resolve().is_relative_to(root) and _matches(root / name, digest)
        }


@contextmanager
def holding(directory: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The run that holds it may ask again."""
    path = directory.resolve()
    if path in _held_folders.get():
        yield
        return
    check_writable(directory)
    with held(directory, path / _LOCK):
        # With the folder held, staging that no lock vouches for is a killed run's.
        for staging in path.glob(f"{STAGING}*"):
            if not in_use(staging):
                shutil.rmtree(staging, ignore_errors=True)
        token = _held_folders.set(_held_folders.get() | {path})
        try:
            yield
        finally:
            _held_folders.reset(token)


def _decode_record(path: Path) -> Record:
    if not _is_our_record(path):
        raise InputError(
            f"{path} is damaged, or was not written by pyclassifiability. Choose another folder."
        )
    try:
        document = json.loads(path.read_bytes())
        if document["format"] <= RUN_FORMAT:
            return msgspec.convert(document, Record)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        raise damaged(path.parent, f"{RECORD} cannot be read: {error}") from None
    raise InputError(f"{path} comes from a later pyclassifiability. Upgrade to read it.")


def _is_our_record(path: Path) -> bool:
    """Tell by its mark, which a record that is cut short still has."""
    mark = f'"package":"{PACKAGE}"'.encode()
    return path.is_file() and mark in b"".join(path.read_bytes().split())


def _read_journal(directory: Path) -> _Versions:
    try:
        return msgspec.json.decode((directory / _JOURNAL).read_bytes(), type=_Versions)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return set()


def _matches(path: Path, digest: str | None) -> bool:
    return path.is_file() and checksum(path) == digest


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Refuse a path unless it is free, or holds a file of ours that stands alone."""
    if os.path.lexists(path):
        if not (path.is_file() and is_ours(path)):
            raise InputError(
                f"{path} exists and is not {kind} as pyclassifiability wrote it, so it will not "
                "be replaced. Move it, or choose another file name."
            )
        record = path.resolve().with_name(RECORD)
        results = {name for name, _ in _read_journal(record.parent)}
        if _is_our_record(record):
            results |= {RECORD, *_decode_record(record).files}
        if path.resolve().name in results:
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
