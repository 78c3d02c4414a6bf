"""Finished work on disk, so that a killed run can resume."""

import pickle
import sqlite3
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Self

import joblib

from pyclassifiability import __version__
from pyclassifiability.errors import InputError


class Checkpoint:
    """Each stage's answers so far, in order. With no path, nothing is kept.

    The file appears with the first answers. SQLite keeps it whole whenever the run is killed.
    """

    def __init__(self, path: str | PathLike[str] | None, identity: object) -> None:
        self._path = None if path is None else Path(path)
        self._identity = None if path is None else joblib.hash((__version__, identity))
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        if self._path is not None and self._path.exists() and self._path.stat().st_size:
            self._database = sqlite3.connect(self._path)
            if self._stored_identity(self._database) != self._identity:
                self._database.close()
                raise InputError(
                    f"{self._path} holds work from other inputs, options or another version. "
                    "Repeat that run to finish it, write somewhere else, or delete that file."
                )
        return self

    def __exit__(self, *_: object) -> None:
        if self._database is not None:
            self._database.close()

    def answers(self, stage: int) -> Iterator[Any]:
        if self._database is not None:
            query = "SELECT answers FROM batches WHERE stage = ? ORDER BY rowid"
            for (answers,) in self._database.execute(query, (stage,)):
                yield from pickle.loads(answers)

    def add(self, stage: int, answers: list[Any]) -> None:
        if self._path is None:
            return
        self._database = self._database or self._create(self._path)
        with self._database as database:
            database.execute("INSERT INTO batches VALUES (?, ?)", (stage, pickle.dumps(answers)))

    def _create(self, path: Path) -> sqlite3.Connection:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path)
        with database:
            database.execute("BEGIN")
            database.execute("CREATE TABLE run (identity)")
            database.execute("CREATE TABLE batches (stage, answers)")
            database.execute("INSERT INTO run VALUES (?)", (self._identity,))
        return database

    @staticmethod
    def _stored_identity(database: sqlite3.Connection) -> object:
        try:
            return database.execute("SELECT identity FROM run").fetchone()[0]
        except sqlite3.DatabaseError:
            return None
