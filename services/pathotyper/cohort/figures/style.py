"""One look for every figure: a journal's column, and colours that all readers can tell apart."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

_OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_TOL = ("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499", "#BBBBBB")
_COLOURS = _OKABE_ITO + _TOL
_UNITS = {"percent": "%", "per_mm2": "per mm²", "mm2": "mm²", "um2": "µm²", "um": "µm"}
_UNITS |= {unit: unit for unit in ("days", "weeks", "months", "years")}
GREY = "#8A8F98"
MOST_VECTOR_POINTS = 3000
"""More are drawn as one picture, or the SVG would be slow to open."""

STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.labelsize": 8.5,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "text.parse_math": False,
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "pathotyper",
}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def panel(figure: Figure, width_in: float = 3.4, height_in: float = 3.0) -> Axes:
    figure.set_size_inches(width_in, height_in)
    return figure.add_subplot()


def wrapped(text: object, width: int = 16) -> str:
    return textwrap.fill(str(text).replace("_", " "), width, max_lines=3, placeholder="…")


def axis_label(column: object) -> str:
    """Turn a column's name into an axis label, with its unit in brackets.

    >>> axis_label("infiltrate_per_mm2"), axis_label("plasma_percent"), axis_label("pH")
    ('Infiltrate (per mm²)', 'Plasma (%)', 'pH')
    """
    text = re.sub(f"_({'|'.join(_UNITS)})$", lambda unit: f" ({_UNITS[unit[1]]})", str(column))
    return wrapped(text[:1].upper() + text[1:] if text[:2].islower() else text, 45)


class _PlainLog(LogFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def label_plainly(axis: Axis) -> None:
    """Label the ticks of a logarithmic axis that matplotlib would, as 0.2 and not as 2e−01."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(_PlainLog())


def dots(count: int) -> dict[str, Any]:
    """Return options for `scatter` that make the points smaller and fainter the more there are."""
    size, alpha = (14, 0.8) if count <= 200 else (6, 0.5) if count <= 2000 else (2, 0.3)
    return {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": count > MOST_VECTOR_POINTS}


def side_legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str], title: str) -> None:
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    axes.legend(handles, [wrapped(label, 24) for label in labels], title=axis_label(title), **place)
