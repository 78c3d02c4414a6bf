"""A folder of results, in which no file but our own is ever replaced."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pyclassifiability.analyses.result import FileWriter
from pyclassifiability.analyses.saved.own_file import check_writable
from pyclassifiability.analyses.stored import RECORD, checksum, read_record
from pyclassifiability.errors import InputError


class ResultFolder:
    """Our files are those that run.json lists with the checksum that they still have."""

    def __init__(self, directory: str | PathLike[str], analysis: str) -> None:
        self.path, self._analysis = Path(directory), analysis

    def check(self, names: Iterable[str]) -> None:
        """Refuse now, if files of these names could not be written later."""
        check_writable(self.path)
        ours = self._our_files()
        for name in names:
            check_writable((self.path / name).parent)
            if os.path.lexists(self.path / name) and name not in ours:
                raise InputError(
                    f"{self.path / name} was not written by pyclassifiability, or has been edited "
                    "since, so it will not be replaced. Move it, or choose another folder."
                )

    def replace(self, run: Mapping[str, Any], files: Mapping[str, FileWriter]) -> None:
        """Write a run's files in place of the earlier run's, which a failure leaves whole."""
        stale = self._our_files().keys() - files.keys()
        self._write({**run, "files": {}}, files)
        for name in stale:
            (self.path / name).unlink()

    def add(self, files: Mapping[str, FileWriter]) -> None:
        """Write further files of the run that is there."""
        self._write(self._record(), files)

    def _write(self, record: dict[str, Any], files: Mapping[str, FileWriter]) -> None:
        self.check(files)
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=self.path) as folder:
            staging = Path(folder)
            for name, write in files.items():
                (staging / name).parent.mkdir(exist_ok=True)
                write(staging / name)
                record["files"][name] = checksum(staging / name)
            text = json.dumps(record, indent=2, ensure_ascii=False)
            (staging / RECORD).write_text(text + "\n", encoding="utf-8")
            for name in (*files, RECORD):
                (self.path / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(self.path / name)

    def _our_files(self) -> dict[str, str]:
        root = self.path.resolve()
        return {
            name: digest
            for name, digest in self._record().get("files", {}).items()
            if (path := (root / name).resolve()).is_relative_to(root)
            and path.is_file()
            and checksum(path) == digest
        }

    def _record(self) -> dict[str, Any]:
        if not (self.path / RECORD).exists():
            return {}
        record = read_record(self.path)
        if record["analysis"] != self._analysis:
            raise InputError(
                f"{self.path} holds the results of '{record['analysis']}'. Choose another folder."
            )
        return record
