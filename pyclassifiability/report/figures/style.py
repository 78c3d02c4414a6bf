"""The one style, and the axes that figures are drawn on."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from pyclassifiability.errors import InputError
from pyclassifiability.report.labels import INK, MUTED, RULE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# In inches: narrow enough to read on a phone, and one and a half columns of a journal.
WIDTH = 5.4
LINE = 0.165
# In points.
TEXT, SMALL = 9.5, 8.5

_LATIN_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
_CJK_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic")
_OURS = "pyclassifiability"
_MARGIN = 0.4

_T = TypeVar("_T")


@contextmanager
def drawing(ax: Axes | None, height: float, per_unit: float = 0) -> Iterator[Axes]:
    """These axes, or those of a new pyplot figure, with the style in force until the end.

    A figure that is not the caller's gets ``height`` inches, and ``per_unit`` more for each unit
    of the finished y axis.
    """
    from matplotlib.figure import Figure

    if ax is None:
        from matplotlib import pyplot
        from matplotlib.layout_engine import TightLayoutEngine

        # Outside the style, whose end would undo what a notebook's backend sets as it starts.
        ax = _own_axes(pyplot.figure(layout=TightLayoutEngine(pad=_MARGIN)))
    with _style():
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(RULE)
        ax.tick_params(length=0, pad=4, labelsize=TEXT, labelcolor=INK, grid_color=RULE)
        ax.tick_params(labelfontfamily=_fonts(), grid_linewidth=0.5)
        ax.set_axisbelow(True)
        yield ax
        for label in ax.xaxis.label, ax.yaxis.label:
            label.set(size=TEXT, color=MUTED, family=_fonts(), parse_math=False, usetex=False)
    if isinstance(ax.figure, Figure) and ax.figure.get_gid() == _OURS:
        bottom, top = ax.get_ylim()
        ax.figure.set_size_inches(WIDTH, height + per_unit * abs(top - bottom))


def as_svg(draw: Callable[[Axes], object], name: str) -> str:
    """One drawing, laid out once and without pyplot. The same result gives the same bytes."""
    from matplotlib import rc_context
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    with _style(), rc_context({"svg.hashsalt": name}), warnings.catch_warnings():
        # The file holds text and not outlines, so the viewer's fonts supply every glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure, file = Figure(dpi=72), io.StringIO()
        canvas = FigureCanvasSVG(figure)
        draw(_own_axes(figure))
        TightLayoutEngine(pad=_MARGIN).execute(figure)
        canvas.print_figure(file, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return file.getvalue()


def required(table: _T | None, needs: str) -> _T:
    """A part of a result that only some runs have."""
    if table is None:
        raise InputError(f"This figure needs {needs}, which this result does not have.")
    return table


def _own_axes(figure: Figure) -> Axes:
    figure.set_gid(_OURS)
    return figure.add_subplot()


def _style() -> AbstractContextManager[None]:
    from matplotlib import style

    settings: dict[Any, Any] = {
        "font.family": _fonts(),
        "font.sans-serif": _LATIN_FONTS,
        "font.size": TEXT,
        "text.color": INK,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "image.composite_image": False,
        "legend.frameon": False,
        "lines.linewidth": 1.6,
        "lines.markersize": 6,
    }
    return style.context(settings, after_reset=True)


@cache
def _fonts() -> list[str]:
    """The installed ones, since matplotlib complains of each that is not."""
    from matplotlib.font_manager import get_font_names

    installed = set(get_font_names())
    return [*(font for font in (*_LATIN_FONTS, *_CJK_FONTS) if font in installed), "sans-serif"]
