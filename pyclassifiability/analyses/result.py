"""What the results of all analyses have in common."""

import platform
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.metadata import version
from typing import Any, ClassVar

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability import __version__
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.storage.folder import PACKAGE, RUN_FORMAT
from pyclassifiability.storage.folder import FileWriter as FileWriter


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """Tidy frames, each saved as a CSV file of its name, and the record saved as run.json."""

    analysis: ClassVar[str]
    renamed_files: ClassVar[dict[str, str]] = {}

    cohort: Cohort
    run: Mapping[str, Any]

    @abstractmethod
    def summary(self) -> str:
        """The answer as short text."""

    @classmethod
    def table_names(cls) -> dict[str, str]:
        """The tables that such a result can have: the name in files, and the attribute."""
        tables = [field.name for field in fields(cls) if "DataFrame" in str(field.type)]
        return {cls.renamed_files.get(name, name): name for name in tables}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that this result has, by their names in files."""
        found = {name: getattr(self, field) for name, field in self.table_names().items()}
        return {name: table for name, table in found.items() if table is not None}

    def other_files(self) -> dict[str, FileWriter]:
        """Files other than tables that belong with the result, such as a model."""
        return {}

    def __repr__(self) -> str:
        return self.summary()


def run_record(
    analysis: str, cohort: Cohort, options: Mapping[str, Any], r_versions: Mapping[str, str]
) -> dict[str, Any]:
    """What is needed to repeat a run: options, seed, input checksums and versions."""
    libraries = ("numpy", "pandas", "rpy2-rinterface")
    return {
        "package": PACKAGE,
        "format": RUN_FORMAT,
        "analysis": analysis,
        "cohort": msgspec.to_builtins(cohort.options),
        "options": msgspec.to_builtins(options, enc_hook=_plain),
        "simulated": cohort.simulated,
        "inputs": cohort.checksums,
        "versions": {
            "pyclassifiability": __version__,
            "Python": platform.python_version(),
            **{library: version(library) for library in libraries},
            **r_versions,
        },
    }


def _plain(option: object) -> object:
    return option.item() if isinstance(option, np.generic) else repr(option)
