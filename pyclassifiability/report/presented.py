"""What results can do in users' hands: be saved, drawn, and shown in a notebook."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

from pyclassifiability.analyses.result import Result
from pyclassifiability.models.settings import require_choice
from pyclassifiability.report import presentation
from pyclassifiability.report.catalogue import kind_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Presented(Result):
    """The methods that every public result has."""

    def save(self, directory: str | PathLike[str]) -> None:
        """Write the tables as CSV, then report.html and each of its figures as SVG.

        An earlier run's files in the folder are replaced, and no others are. If drawing fails,
        the tables are saved all the same.
        """
        presentation.save(self, directory)

    @property
    def figures(self) -> tuple[str, ...]:
        """The names of the figures in this result's report."""
        return tuple(kind_of(type(self)).figures_of(self))

    def plot(self, figure: str | None = None, ax: Axes | None = None, **options: Any) -> Axes:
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
        functions = kind_of(type(self)).every_figure()
        figure = self.figures[0] if figure is None else figure
        require_choice("figure", figure, tuple(functions))
        drawn: Axes = functions[figure](self, ax, **options)
        return drawn

    def _repr_html_(self) -> str:
        from pyclassifiability.report.page import notebook_view

        return notebook_view(self)
