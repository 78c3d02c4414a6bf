"""What the results of all analyses have in common."""

import platform
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.metadata import version
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability import __version__
from pyclassifiability.cohort.cohort import Cohort
from pyclassifiability.storage.folder import PACKAGE, RUN_FORMAT, FileWriter

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """Tidy frames, each saved as a CSV file of its name, and the record saved as run.json.

    ``notes`` say what deserves a look, and ``methods`` are sentences on how its models were fitted.

    Attributes
    ----------
    kept_and_lost
        Where missing values cost over a tenth of the patients: for each ``variable`` and ``level``,
        its mean or share in those ``kept`` and ``lost``, and the ``standardised_difference``.
    complete_cases, centres
        With imputed values, for each ``group`` of complete and of imputed patients; and for each
        ``centre``: ``patients, events, measure, model, value, lower, upper, standard_error``.
    centres_pooled
        ``measure, model``, the number of ``centres``, the pooled ``value, lower, upper``, the
        ``spread`` between centres, and ``new_centre_lower, new_centre_upper``.
    """

    analysis: ClassVar[str]
    renamed_files: ClassVar[dict[str, str]] = {}

    cohort: Cohort
    run: Mapping[str, Any]
    notes: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    kept_and_lost: pd.DataFrame | None = None
    complete_cases: pd.DataFrame | None = None
    centres: pd.DataFrame | None = None
    centres_pooled: pd.DataFrame | None = None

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

    def save(self, directory: str | PathLike[str]) -> None:
        """Write the tables as CSV to ``directory``, then report.html and its figures as SVG.

        An earlier run's files in the folder are replaced, and no others are. If drawing fails,
        the tables are saved all the same.
        """
        _report().save(self, directory)

    @property
    def figures(self) -> tuple[str, ...]:
        """The names of the figures in this result's report."""
        return tuple(_report().figure_names(self))

    def plot(self, figure: str | None = None, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw one figure, and return its axes.

        Parameters
        ----------
        figure
            One of ``figures``; by default the first. A nomogram is drawn on request even where
            the report withholds it.
        ax
            Where to draw; by default in a new pyplot figure.
        **options
            For the function of that name in ``pyclassifiability.figures``.
        """
        drawn: Axes = _report().plot(self, figure, ax, options)
        return drawn

    def _repr_html_(self) -> str:
        return str(_report().notebook_view(self))

    def __repr__(self) -> str:
        return self.summary()


def _report() -> ModuleType:
    """Reports stand above results, so this is the one import that runs against the layers."""
    from pyclassifiability.report import saving

    return saving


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
