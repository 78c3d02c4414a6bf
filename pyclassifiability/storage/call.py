"""How an analysis was asked for, so that it can be asked for again."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from pyclassifiability.storage.folder import checksum


class InputFile(msgspec.Struct, frozen=True):
    """A file that was read. Its path is absolute in memory, and relative in run.json."""

    path: str
    sha256: str

    @classmethod
    def at(cls, path: str | os.PathLike[str], sha256: str | None = None) -> Self:
        file = Path(path).expanduser()
        return cls(str(file.parent.resolve() / file.name), sha256 or checksum(file))


class Call(msgspec.Struct, frozen=True, omit_defaults=True):
    """The arguments that the user gave, by name.

    Attributes
    ----------
    options
        Those that are numbers, text, or lists and dicts of them.
    files
        Those that name one file or several.
    in_memory
        Those that no record can hold, such as a data frame or a scikit-learn classifier.
    """

    options: dict[str, Any] = {}
    files: dict[str, InputFile | list[InputFile]] = {}
    in_memory: tuple[str, ...] = ()

    @classmethod
    def of(cls, arguments: Mapping[str, Any], naming_files: Collection[str]) -> Self:
        """Sort the arguments, of which those in ``naming_files`` may be paths."""
        options, files, in_memory = {}, dict[str, InputFile | list[InputFile]](), []
        for name, value in arguments.items():
            several = value if isinstance(value, list | tuple) else ()
            if isinstance(value, InputFile):
                files[name] = value
            elif name in naming_files and _is_path(value):
                files[name] = InputFile.at(value)
            elif name in naming_files and several and all(map(_is_path, several)):
                files[name] = list(map(InputFile.at, several))
            elif name in naming_files and not isinstance(value, Mapping | None):
                in_memory += [name] * (not isinstance(value, list | tuple) or len(value) > 0)
            elif value is not None:
                try:
                    options[name] = msgspec.to_builtins(value, enc_hook=_as_list)
                except TypeError:
                    in_memory.append(name)
        return cls(options, files, tuple(in_memory))

    def relative_to(self, directory: Path) -> Self:
        """Return the call as this folder's run.json holds it."""
        return self._moved(lambda path: Path(os.path.relpath(path, directory.resolve())).as_posix())

    def found_from(self, directory: Path) -> Self:
        """Undo `relative_to`, for wherever the folder now is."""
        return self._moved(lambda path: os.path.normpath(directory.resolve() / path))

    def _moved(self, move: Any) -> Self:
        def moved(file: Any) -> Any:
            if isinstance(file, list):
                return list(map(moved, file))
            return InputFile(move(file.path), file.sha256)

        files = {name: moved(file) for name, file in self.files.items()}
        return msgspec.structs.replace(self, files=files)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _as_list(value: Any) -> object:
    """Arrays and ranges. A series is not one, since its index may mean something."""
    if isinstance(value, range):
        return list(value)
    if type(value).__module__ == "numpy":
        return value.tolist()
    raise TypeError
