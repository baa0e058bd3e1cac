"""The figures that a cell and its neighbours form: rows, sheets and strings."""

import math
from collections.abc import Collection

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.kernels import kernel
from pathotyper.features import CHAIN
from pathotyper.stages.features.hulls import measure_hulls
from pathotyper.stages.features.neighbours import Neighbours

CHAIN_CELLS = 30


def describe_arrangement(
    centres_um: Floats, neighbours: Neighbours, wanted: Collection[str]
) -> dict[str, Floats]:
    """Return the `wanted` columns of `ARRANGEMENT`."""
    rows, counts, columns = neighbours.rows, neighbours.counts, dict(neighbours.spacing)
    if not columns.keys() >= set(wanted):
        # Offsets from the cell itself, which also fills the places after the last neighbour.
        x, y = (
            np.where(rows < 0, 0, axis[rows] - axis[: len(rows), None]) for axis in centres_um.T
        )
        if "linearity" in wanted:
            columns["linearity"] = _linearity(x, y, counts + 1)
        if any(name in wanted for name in CHAIN):
            columns |= _describe_chains(x, y, counts, wanted)
    return {name: columns[name] for name in wanted}


def _describe_chains(
    x: Floats, y: Floats, counts: Ints, wanted: Collection[str]
) -> dict[str, Floats]:
    """A chain starts at the cell and goes on to the nearest neighbour that it has not visited."""
    chain_x, chain_y = np.zeros((2, len(x), CHAIN_CELLS))
    _follow(x, y, counts, chain_x, chain_y)
    sizes = np.minimum(counts + 1, CHAIN_CELLS)
    ends = np.arange(len(x)), sizes - 1
    columns = {
        "chain_length_um": np.hypot(chain_x[ends], chain_y[ends]),
        "chain_linearity": _linearity(chain_x, chain_y, sizes),
    }
    if "chain_hull_um2" in wanted:
        linked = np.arange(CHAIN_CELLS) < sizes[:, None]
        offsets = np.append(0, np.cumsum(sizes))
        columns["chain_hull_um2"] = measure_hulls(chain_x[linked], chain_y[linked], offsets).area
    return columns


def _linearity(x: Floats, y: Floats, sizes: Ints) -> Floats:
    """1 - λ₂/λ₁ of the covariance of each row's points: 1 on a line, 0 in a round cloud."""

    def scatter(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.vecdot(a, b) - a.sum(axis=1) * b.sum(axis=1) / sizes)

    xx, yy = scatter(x, x), scatter(y, y)
    spread = np.hypot((xx - yy) / 2, scatter(x, y))
    return np.asarray(2 * spread / np.where(sizes > 2, (xx + yy) / 2 + spread, np.nan))


@kernel
def _follow(x: Floats, y: Floats, counts: Ints, chain_x: Floats, chain_y: Floats) -> None:
    """Uses up `x` and `y`: the last unvisited neighbour takes each visited one's place."""
    for cell in range(len(x)):
        left = counts[cell]
        for link in range(1, min(left + 1, CHAIN_CELLS)):
            from_x, from_y = chain_x[cell, link - 1], chain_y[cell, link - 1]
            nearest, least = 0, math.inf
            for other in range(left):
                dx, dy = x[cell, other] - from_x, y[cell, other] - from_y
                if dx * dx + dy * dy < least:
                    nearest, least = other, dx * dx + dy * dy
            left -= 1
            chain_x[cell, link], chain_y[cell, link] = x[cell, nearest], y[cell, nearest]
            x[cell, nearest], y[cell, nearest] = x[cell, left], y[cell, left]
