"""Gates on the intensity of markers, and the cell types that follow from them."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from pathotyper.analysis import Channel, MarkerGate
from pathotyper.analysis.artefacts import GateSource
from pathotyper.analysis.cells import Measures, Types, marker_column
from pathotyper.core.arrays import Floats
from pathotyper.models.assays import Panel

LEAST_RATIO = 2.0
"""Cells with a marker are at least this many times as far above the dark level as those without."""
OUTLIER_SD = 4.0

_FLOOR_SHARE = 0.02
"""Of a channel's range. Added before taking logarithms, so that differences near 0 count little."""
_LEAST_CELLS = 3
_LEAST_DIM_SHARE = 0.02
"""Fewer dim objects are specks on the glass, against which all the tissue would be positive."""
_LEAST_VARIANCE = 0.01
_SD_PER_MAD = 1.4826
_BINS = 24


def set_gate(
    means: Floats, channel: Channel, given: tuple[float, Literal["panel", "batch"]] | None
) -> MarkerGate:
    """Return one marker's gate: the given one, or else one found from a slide's cell means."""
    floor = _FLOOR_SHARE * (channel.bright - channel.dark)

    def scaled(intensities: Floats) -> Floats:
        return np.asarray(np.log(np.maximum(intensities - channel.dark, 0) + floor))

    logs = np.sort(scaled(means.astype(np.float64)))
    source: GateSource
    if given is None:
        split = _split(logs)
        source = "one_population" if split is None else "two_populations"
        cut = _beyond_bulk(logs) if split is None else split
        level = math.exp(cut) - floor + channel.dark
        # As the report prints it, so that copying it into a panel gives the same cells.
        level = round(level, 2 - math.floor(math.log10(floor)))
    else:
        level, source = given
    steps = (logs - scaled(np.array(level))) * _BINS / max(float(np.ptp(logs)), 1)
    bins = np.floor(steps.clip(-_BINS, _BINS - 1)).astype(np.intp)
    below, above = np.bincount(-1 - bins[bins < 0])[::-1], np.bincount(bins[bins >= 0])
    return MarkerGate(level=level, source=source, below=below.tolist(), above=above.tolist())


def type_by_gates(measures: Measures, gates: Mapping[str, MarkerGate], panel: Panel) -> Types:
    """Give each cell the first of the panel's types that it fits, or else one more after them."""
    fits = np.ones((len(panel.types) + 1, len(measures.values)), bool)
    for marker, gate in gates.items():
        positive = measures.column(marker_column(marker)) > gate.level
        for index, rule in enumerate(map(panel.rule, panel.types)):
            if marker in rule:
                fits[index] &= positive == rule[marker]
    called = fits.argmax(axis=0).astype(np.uint8)
    return Types(np.eye(len(fits), dtype=np.float32)[called], called)


def _split(logs: Floats) -> float | None:
    """Kittler and Illingworth's cut of sorted values into two normal populations.

    Unlike Otsu's it allows bright cells to be rare. None unless two fit better than one by the
    Bayesian information criterion, and lie `LEAST_RATIO` apart.
    """
    count = len(logs)
    lower = np.arange(max(_LEAST_CELLS, int(_LEAST_DIM_SHARE * count)), count - _LEAST_CELLS + 1)
    if not len(lower):
        return None
    sums, squares = logs.cumsum(), (logs**2).cumsum()

    def population(cells: Floats, total: Floats, squared: Floats) -> tuple[Floats, Floats]:
        """Return a population's mean, and its part of minus the log-likelihood."""
        variance = np.maximum(squared / cells - (total / cells) ** 2, _LEAST_VARIANCE)
        return total / cells, cells * (np.log(variance) / 2 - np.log(cells / count))

    cells, total, squared = lower.astype(float), sums[lower - 1], squares[lower - 1]
    dim, dim_cost = population(cells, total, squared)
    lit, lit_cost = population(count - cells, sums[-1] - total, squares[-1] - squared)
    cost = np.where(lit - dim >= math.log(LEAST_RATIO), dim_cost + lit_cost, np.inf)
    _, alone = population(np.array(float(count)), sums[-1], squares[-1])
    if cost.min() + 1.5 * math.log(count) >= alone:
        return None
    best = lower[cost.argmin()]
    return float(logs[best - 1] + logs[best]) / 2


def _beyond_bulk(logs: Floats) -> float:
    """One population is taken to lack the marker, so only a cell far above it has it."""
    median = float(np.median(logs))
    spread = _SD_PER_MAD * float(np.median(np.abs(logs - median)))
    return median + max(OUTLIER_SD * spread, math.log(LEAST_RATIO))
