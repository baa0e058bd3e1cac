"""Values and counts by group."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pathotyper.cohort.data.categories import is_call
from pathotyper.cohort.figures.style import (
    GREY,
    axis_label,
    colour,
    dots,
    label_plainly,
    panel,
    side_legend,
    wrapped,
)
from pathotyper.cohort.output.wording import p_text

BOXES = "Boxes span the quartiles, around the median. Whiskers reach the extremes."
_MOST_PATHS = 150
_MOST_BRACKETS = 6


def draw_groups(
    figure: Figure,
    values: pd.Series,
    groups: pd.Series,
    *,
    by: pd.Series | None = None,
    subjects: pd.Series | None = None,
    log: bool = False,
    title: str = "",
    pair_p: Sequence[float] = (),
) -> Axes:
    """Draw every value as a point, over its group's quartiles.

    Lines join each of the `subjects`, and brackets give `pair_p`, in the order of `combinations`.
    """
    levels = list(groups.cat.categories)
    blocks = np.zeros(len(values), int) if by is None else by.cat.codes.to_numpy(int)
    places = groups.cat.codes.to_numpy(int) + (len(levels) + 0.7) * blocks
    slot_in = 0.75 if by is None else 0.4
    axes = panel(figure, max(2.6, 0.9 + slot_in * (places.max() + 1)))
    xs = places + np.random.default_rng(0).uniform(-0.2, 0.2, len(places))
    colours = [colour(code) for code in groups.cat.codes]
    axes.scatter(xs, values, c=colours, zorder=2, **dots(len(values)))
    cells = {place: values[places == place] for place in np.unique(places)}
    axes.boxplot(
        list(cells.values()),
        positions=list(cells),
        widths=0.6,
        whis=(0, 100),
        showcaps=False,
        boxprops={"linewidth": 0.7},
        whiskerprops={"linewidth": 0.7},
        medianprops={"color": "black", "linewidth": 1.4},
        zorder=3,
    )
    if subjects is not None and subjects.nunique() <= _MOST_PATHS:
        for _, path in values.to_frame("y").assign(x=xs).sort_values("x").groupby(subjects):
            axes.plot(path["x"], path["y"], color=GREY, linewidth=0.4, alpha=0.6, zorder=1)
    if by is None:
        counts = groups.value_counts()
        axes.set_xticks(list(cells), [f"{wrapped(lv, 13)}\nn = {counts[lv]:,}" for lv in levels])
    else:
        middles = (len(levels) + 0.7) * np.unique(blocks) + (len(levels) - 1) / 2
        axes.set_xticks(middles, [wrapped(level) for level in by.cat.categories])
        keys = [Patch(color=colour(i)) for i in range(len(levels))]
        side_legend(axes, keys, levels, str(groups.name))
    if log:
        axes.set_yscale("log")
        label_plainly(axes.yaxis)
    x_name = (groups if by is None else by).name
    axes.set(xlabel=axis_label(x_name), ylabel=axis_label(values.name), title=title)
    if 0 < len(pair_p) <= _MOST_BRACKETS:
        _draw_brackets(axes, dict(zip(combinations(range(len(levels)), 2), pair_p, strict=True)))
    return axes


def _draw_brackets(axes: Axes, p_values: dict[tuple[int, int], float]) -> None:
    """They stand above the plot, the shortest first, and lift its title."""
    across, step = axes.get_xaxis_transform(), 0.085
    for row, (left, right) in enumerate(sorted(p_values, key=lambda pair: pair[1] - pair[0])):
        top = 1.03 + step * row
        heights = [top - 0.02, top, top, top - 0.02]
        style: dict[str, Any] = {
            "color": "black",
            "linewidth": 0.6,
            "clip_on": False,
            "scaley": False,
        }
        axes.plot([left, left, right, right], heights, transform=across, **style)
        text = p_text(p_values[left, right])
        axes.text((left + right) / 2, top + 0.02, text, transform=across, ha="center", size=7)
    axes.set_title(axes.get_title(), y=1.02 + step * len(p_values))


def draw_cut(figure: Figure, values: pd.Series, groups: pd.Series, cut: float) -> None:
    """Draw the groups' values with a line at the cut.

    Values that reach far above the cut get a scale that is linear around it, and then log.
    """
    axes = draw_groups(figure, values, groups)
    axes.axhline(cut, color="black", linestyle="--", linewidth=0.8)
    axes.text(1.02, cut, f"{cut:g}", transform=axes.get_yaxis_transform(), va="center")
    if values.max() > 10 * cut > 0:
        linear_end, top = 10 ** np.round(np.log10(cut)), 1.3 * values.max()
        axes.set_yscale("symlog", linthresh=linear_end)
        # Powers of ten alone may leave only 0 and 1, and the axis would pass for linear.
        ticks = linear_end * np.outer(10.0 ** np.arange(np.log10(top / linear_end)), [1, 3]).ravel()
        axes.set_yticks([0, *ticks])
        axes.set_ylim(-0.1 * cut, top)
        axes.yaxis.set_major_formatter("{x:g}")


def draw_shares(figure: Figure, counts: pd.DataFrame, title: str) -> None:
    """Draw a bar for each row, divided among the columns."""
    axes = panel(figure, 2.2 + 0.85 * len(counts))
    totals = counts.sum(axis=1)
    shares = 100 * counts.div(totals, axis=0)
    bottoms = shares.cumsum(axis=1) - shares
    keys = []
    for i, level in enumerate(counts):
        fill = colour(i) if is_call(str(level)) else ("#6B7079", GREY)[i % 2]
        bars = axes.bar(
            range(len(counts)), shares[level], 0.7, bottoms[level], color=fill, edgecolor="white"
        )
        roomy = counts[level].astype(str).where(shares[level] >= 6, "")
        axes.bar_label(bars, list(roomy), label_type="center", color="white", weight="bold")
        keys.append(Patch(color=fill))
    axes.set_xticks(
        range(len(counts)), [f"{wrapped(lv, 13)}\nn = {n:,}" for lv, n in totals.items()]
    )
    axes.set(xlabel=axis_label(counts.index.name), ylabel="Subjects, %", ylim=(0, 100), title=title)
    side_legend(axes, keys[::-1], list(counts.columns)[::-1], str(counts.columns.name))


def draw_matrix(figure: Figure, counts: pd.DataFrame, title: str = "") -> None:
    """Draw a shaded table of counts."""
    rows, columns = counts.shape
    axes = panel(figure, 1.4 + 0.85 * columns, 1.0 + 0.5 * rows)
    cells = counts.to_numpy()
    axes.pcolormesh(cells, cmap="Blues", vmin=0, edgecolors="white", linewidth=1.5)
    for (row, column), count in np.ndenumerate(cells):
        ink = "white" if count > 0.6 * cells.max() else "black"
        axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=ink)
    axes.set_xticks(np.arange(columns) + 0.5, [wrapped(level, 13) for level in counts.columns])
    axes.set_yticks(np.arange(rows) + 0.5, [wrapped(level) for level in counts.index])
    axes.set(
        xlabel=axis_label(counts.columns.name),
        ylabel=axis_label(counts.index.name),
        ylim=(rows, 0),
        title=title,
    )
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
