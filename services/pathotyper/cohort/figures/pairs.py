"""Two measures of the same things."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pathotyper.cohort.figures.style import GREY, axis_label, colour, dots, label_plainly, panel
from pathotyper.cohort.output.wording import number_text


def draw_scatter(
    figure: Figure,
    x: pd.Series,
    y: pd.Series,
    title: str,
    *,
    line: Literal["equality", "fit"] | None,
    log_x: bool = False,
) -> None:
    """Draw a scatter plot with a `line` of equality, of least squares, or none."""
    axes = panel(figure, 3.2)
    axes.scatter(x, y, color=colour(0), **dots(len(x)))
    if line == "equality":
        ends = [min(x.min(), y.min()), max(x.max(), y.max())]
        axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.8, zorder=0)
    elif line == "fit":
        ends = [x.min(), x.max()]
        axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color="black", linewidth=0.9)
    if log_x and (x > 0).all():
        axes.set_xscale("log")
        label_plainly(axes.xaxis)
    elif log_x:  # linear about 0, so that no point is lost
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(x[x != 0].abs().min())))
        axes.xaxis.set_major_formatter("{x:g}")
    if (y == y.round()).all():
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel=axis_label(x.name), ylabel=axis_label(y.name), title=title)


def draw_bland_altman(
    figure: Figure, first: pd.Series, second: pd.Series, limits: tuple[float, float]
) -> None:
    axes = panel(figure, 3.7)
    axes.scatter((first + second) / 2, first - second, color=colour(0), **dots(len(first)))
    axes.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    lines = {"−1.96 SD": limits[0], "Mean": sum(limits) / 2, "+1.96 SD": limits[1]}
    for name, level in lines.items():
        axes.axhline(level, color="black", linewidth=0.8, linestyle="-" if name == "Mean" else "--")
        text = f"{name}\n{number_text(level)}"
        axes.text(1.02, level, text, transform=axes.get_yaxis_transform(), va="center")
    axes.set(xlabel="Mean of the two", ylabel=axis_label(f"{first.name} − {second.name}"))
