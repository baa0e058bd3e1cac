"""Survival curves, ROC curves and estimates with their intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from pathotyper.cohort.figures.style import GREY, axis_label, colour, panel, side_legend, wrapped
from pathotyper.core.arrays import Floats

MOST_BANDS = 4
_MOST_CENSORING_MARKS = 500


def draw_survival(
    figure: Figure, fits: Mapping[str, Any], time: str, group: str, title: str
) -> None:
    """Draw Kaplan–Meier curves from lifelines' fitters, over the numbers at risk."""
    figure.set_size_inches(6, 3.4 + 0.17 * len(fits))
    axes, at_risk = figure.subplots(2, sharex=True, height_ratios=[2.9, 0.17 * len(fits)])
    curves = []
    for i, fit in enumerate(fits.values()):
        times, band = fit.timeline, fit.confidence_interval_.to_numpy().T
        curves += axes.step(times, fit.survival_function_, where="post", color=colour(i))
        if len(fits) <= MOST_BANDS:
            axes.fill_between(times, *band, step="post", color=colour(i), alpha=0.13, linewidth=0)
        censored = np.unique(fit.durations[fit.event_observed == 0])
        if len(censored) <= _MOST_CENSORING_MARKS:
            heights = fit.survival_function_at_times(censored)
            axes.plot(censored, heights, "|", color=colour(i), markersize=4, markeredgewidth=0.6)
    end = max(fit.timeline[-1] for fit in fits.values())
    axes.set(xlim=(0, 1.02 * end), ylim=(0, 1.02), ylabel="Survival probability", title=title)
    axes.set_xlabel(axis_label(time))
    axes.tick_params(labelbottom=True)
    names = [wrapped(name, 30) for name in fits]
    side_legend(axes, curves, list(fits), group)
    for i, fit in enumerate(fits.values()):
        for tick in axes.get_xticks():
            if 0 <= tick <= 1.02 * end:
                count = np.count_nonzero(fit.durations >= tick)
                at_risk.text(tick, i, f"{count:,}", ha="center", va="center", color=colour(i))
    at_risk.set_yticks(range(len(fits)), names)
    at_risk.set_ylim(len(fits) - 0.5, -0.5)
    at_risk.set_title("Number at risk", loc="left", fontsize=8)
    at_risk.spines[:].set_visible(False)
    at_risk.tick_params(length=0, labelbottom=False, pad=14)


def draw_hazard_ratios(
    figure: Figure, names: Sequence[str], ratios: Floats, intervals: Floats
) -> None:
    axes = panel(figure, 4.2, 0.9 + 0.3 * len(names))
    rows = np.arange(len(names))
    axes.axvline(1, color=GREY, linestyle="--", linewidth=0.8)
    axes.hlines(rows, *intervals.T, color=colour(0))
    axes.plot(ratios, rows, "s", color=colour(0), markersize=4)
    axes.set_yticks(rows, [wrapped(name, 30) for name in names])
    axes.set(xscale="log", xlabel="Hazard ratio", ylim=(len(names) - 0.5, -0.5))
    low, high = axes.get_xlim()
    if high / low < 100:
        axes.set_xticks(
            [t for t in (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if low < t < high]
        )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def draw_rocs(
    figure: Figure,
    curves: Mapping[str, tuple[Floats, Floats]],
    points: Mapping[str, tuple[float, float]] | None = None,
) -> None:
    """Draw ROC curves.

    Each curve, like each of the named `points`, is its false and its true positive rates.
    """
    axes = panel(figure, 3.2, 3.2 + 0.2 * len(curves) * (len(curves) > 1))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    lines = [axes.plot(*xy, color=colour(i))[0] for i, xy in enumerate(curves.values())]
    for name, point in (points or {}).items():
        axes.plot(*point, "o", color="black", markersize=4.5)
        axes.annotate(name, point, (5, -10), textcoords="offset points")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set_aspect("equal")
    if len(curves) == 1:
        axes.set_title(wrapped(next(iter(curves)), 45))
    else:
        names = [wrapped(name, 50) for name in curves]
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(-0.03, -0.17))


def draw_bars(figure: Figure, values: Mapping[str, float], label: str) -> None:
    """Draw a bar for each signed value, the first at the top."""
    axes = panel(figure, 3.8, 0.8 + 0.17 * len(values))
    rows = range(len(values))
    axes.barh(rows, list(values.values()), color=[colour(v > 0) for v in values.values()])
    axes.axvline(0, color="black", linewidth=0.7)
    axes.set_yticks(rows, [wrapped(name, 50) for name in values])
    axes.set(xlabel=axis_label(label), ylim=(len(values) - 0.4, -0.6))
