"""An input file: what kind it is, whatever its name says, its text, and how large it may be."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal

import chardet

from pyclassifiability.errors import InputError

File = str | os.PathLike[str]
Kind = Literal["text", "workbook", "parquet", "rds", "rdata"]

# The largest inputs that are read. They are far above real cohorts.
MAX_ROWS = 5_000_000
MAX_COLUMNS = 250_000
MAX_CELLS = 1_000_000_000
MAX_CLINICAL_CELLS = 5_000_000
FEW_COLUMNS = 20  # Tables this narrow, such as folds and predictions, may have more cells.
MAX_LINE = 16_000_000
MAX_TABLE_BYTES = 256_000_000  # Any table but the expression matrix, unpacked.
MAX_WORKBOOK_BYTES = 1_000_000_000  # Unpacked.

_HEAD_BYTES = 1 << 20
# Unicode, and what Windows saves. A table has too few accents to tell rarer code pages apart.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz"}
_UNPACKERS: dict[str | None, Any] = {"gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_KINDS: dict[Kind, tuple[bytes, ...]] = {
    "workbook": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
    "parquet": (b"PAR1\x15",),
    "rds": (b"X\n\0\0\0", b"A\n2\n", b"A\n3\n"),
    "rdata": (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n"),
}


class Source:
    """A file, of which only the start has been read.

    Attributes
    ----------
    size
        Its size in bytes once unpacked, estimated from the start if it is compressed.
    """

    def __init__(self, path: File) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected a path or a data frame, not {type(path).__name__}.")
        self.path = Path(path).expanduser()
        self.name = self.path.name
        with self.reading():
            if not self.path.is_file():
                problem = "is not a regular file" if self.path.exists() else "does not exist"
                raise InputError(f"{os.fspath(path)} {problem}. Give the path of a file.")
            with self.path.open("rb") as raw:
                start = raw.peek(8)
                known = (name for magic, name in _COMPRESSIONS.items() if start.startswith(magic))
                self.compression = next(known, None)
                self.head = self._unpacked(raw).read(_HEAD_BYTES)
                self.size = len(self.head) * self.path.stat().st_size // max(1, raw.tell())
        if not self.head.strip():
            raise InputError(f"{self.name} is empty. Export or download it again.")
        kinds = (kind for kind, magic in _KINDS.items() if self.head.startswith(magic))
        self.kind: Kind = next(kinds, "text")

    @cached_property
    def encoding(self) -> str:
        found = chardet.detect(self.head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)
        encoding = found["encoding"]
        if encoding is None:
            raise InputError(
                f"{self.name} is not a table in a format that is read. Save it as CSV, TSV, "
                "Excel, Parquet or .rds; unpack an archive first."
            )
        return encoding

    def lines(self) -> Generator[str, None, None]:
        """The text, line by line, with line endings as they are."""
        with (
            self.reading(),
            self.path.open("rb") as raw,
            io.TextIOWrapper(self._unpacked(raw), self.encoding, newline="") as text,
        ):
            while line := text.readline(MAX_LINE + 1):
                check_limit(self.name, len(line), MAX_LINE, "characters in a line")
                yield line

    def count_lines(self) -> int:
        """Count them without parsing, and refuse a file too large to be held as text cells."""
        size = lines = 0
        with self.reading(), self.path.open("rb") as raw:
            unpacked = self._unpacked(raw)
            while block := unpacked.read(_HEAD_BYTES):
                size, lines = size + len(block), lines + block.count(b"\n")
                check_limit(self.name, max(size, self.size), MAX_TABLE_BYTES, "bytes")
                check_shape(self.name, lines, 1)
        return lines

    def checksum(self) -> str:
        with self.reading(), self.path.open("rb") as raw:
            return hashlib.file_digest(raw, "sha256").hexdigest()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read into a message about this file."""
        try:
            yield
        except UnicodeError:
            raise InputError(f"{self.name} mixes text encodings. Save it as UTF-8.") from None
        except PermissionError:
            raise InputError(f"{self.path} may not be read. Check its permissions.") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(
                f"{self.name} cannot be read ({error}). If it is damaged or cut short, "
                "export or download it again."
            ) from None

    def _unpacked(self, raw: IO[bytes]) -> IO[bytes]:
        return _UNPACKERS[self.compression](raw) if self.compression else raw


def check_shape(source: str, rows: int, columns: int) -> None:
    check_limit(source, columns, MAX_COLUMNS, "columns")
    check_limit(source, rows, MAX_ROWS, "rows")
    check_limit(source, rows * columns, MAX_CELLS, "cells")


def check_limit(source: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(
            f"{source} is over the limit of {limit:,} {unit}. Check that it is the right file, "
            "in the right place in the command, or cut it down to the cohort's samples and genes."
        )
