"""Each cell's nearest neighbours, and how closely they are spaced."""

import math
from typing import NamedTuple

import numpy as np
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.kernels import kernel
from pathotyper.features import RADII_UM, SPACING
from pathotyper.stages.features.visibility import visible_shares

MOST_NEIGHBOURS = 100
REACH_UM = max(RADII_UM)

_SHELL_UM = 2
"""Neighbours are tallied in shells of this width, which divides every radius."""
_SHELLS_UM = np.arange(_SHELL_UM / 2, REACH_UM, _SHELL_UM)
_LEAST_SHARE = 0.25
"""No neighbour stands for more than four, so that one in a field's far corner cannot swamp a
count. What this leaves unaccounted for is made up from the shells that are better seen."""


class Neighbours(NamedTuple):
    """The cells within one radius of each of n cells."""

    rows: Ints
    """(n, k) nearest first, and -1 after the last."""
    counts: Ints
    """(n,) how many are listed: at most `MOST_NEIGHBOURS`."""
    spacing: dict[str, Floats]
    """`SPACING` of all the neighbours, listed or not, as if the whole disc had been seen."""


def find_neighbours(centres_um: Floats, owned: int, seen_um: BaseGeometry) -> dict[int, Neighbours]:
    """Find the neighbours of the first `owned` rows of `centres_um`, for each radius.

    Cells at equal distance are taken in an order that depends on their positions alone.
    """
    x, y = centres_um.T
    # Sorted along strips as high as the reach, a cell's candidates form three runs.
    stride = np.ptp(x) + 4 * REACH_UM
    strips = np.floor(y / REACH_UM)
    order = np.lexsort((y, x, strips))
    keys = strips * stride + x
    middles = keys[:owned, None, None] + stride * np.arange(-1, 2)[:, None]
    runs = np.searchsorted(keys[order], middles + np.array([-1, 1]) * (REACH_UM + 0.01))

    shares = visible_shares(centres_um[:owned], _SHELLS_UM, seen_um)
    weights = 1 / np.maximum(shares, _LEAST_SHARE)
    rows = np.full((owned, MOST_NEIGHBOURS), -1, np.int64)
    tallies = np.zeros((len(SPACING), owned, len(_SHELLS_UM)))
    distances, others = np.empty((2, len(x))), np.empty((2, len(x)), np.int64)
    filled = np.empty(len(_SHELLS_UM), np.int64)
    _search(centres_um, order, runs, distances, others, filled, rows, tallies)

    found = {}
    # Of evenly spread cells, each tally expects this power of a shell's radius.
    uniform = _SHELLS_UM ** np.array([[1], [2], [0]])
    for radius_um in RADII_UM:
        inside = radius_um > _SHELLS_UM
        counts = np.minimum(tallies[0] @ inside, MOST_NEIGHBOURS).astype(np.int64)
        listed = np.arange(max(counts.max(), 1))
        with np.errstate(invalid="ignore", divide="ignore"):
            count, distance, inverse = (
                (tally * weights) @ inside / ((shares * weights) @ expected / expected.sum())
                for tally, expected in zip(tallies, inside * uniform, strict=True)
            )
            spacing = dict(zip(SPACING, (count, distance / count, inverse), strict=True))
        within = np.where(listed < counts[:, None], rows[:, : len(listed)], -1)
        found[radius_um] = Neighbours(within, counts, spacing)
    return found


@kernel
def _search(
    centres: Floats,
    order: Ints,
    runs: Ints,
    distances: Floats,
    others: Ints,
    filled: Ints,
    rows: Ints,
    tallies: Floats,
) -> None:
    """Row 0 of `distances` and `others` holds a cell's neighbours as found, and row 1 in order."""
    shells = len(filled)
    for cell in range(len(rows)):
        count = 0
        for run in range(3):
            for candidate in range(runs[cell, run, 0], runs[cell, run, 1]):
                other = order[candidate]
                dx, dy = centres[other, 0] - centres[cell, 0], centres[other, 1] - centres[cell, 1]
                distance = math.sqrt(dx * dx + dy * dy)
                distances[0, count], others[0, count] = distance, other
                count += (distance < REACH_UM) & (other != cell)
        for i in range(count):
            shell = int(distances[0, i] / _SHELL_UM)
            tallies[0, cell, shell] += 1
            tallies[1, cell, shell] += distances[0, i]
            # Only nested outlines have centres closer than this.
            tallies[2, cell, shell] += 1 / max(distances[0, i], 1.0)
            distances[1, i] = 0

        # The tallies give each shell its places, which leaves only a few cells to sort in each.
        filled[0] = 0
        for shell in range(1, shells):
            filled[shell] = filled[shell - 1] + int(tallies[0, cell, shell - 1])
        for i in range(count):
            distance = distances[0, i]
            shell = int(distance / _SHELL_UM)
            place = filled[shell]
            filled[shell] += 1
            while place > 0 and distances[1, place - 1] > distance:
                distances[1, place] = distances[1, place - 1]
                others[1, place] = others[1, place - 1]
                place -= 1
            distances[1, place], others[1, place] = distance, others[0, i]
        for i in range(min(count, MOST_NEIGHBOURS)):
            rows[cell, i] = others[1, i]
