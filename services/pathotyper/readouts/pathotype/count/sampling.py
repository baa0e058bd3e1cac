"""Which cells are shown, and in what order. No answer has a say in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Floats, Ints

SCREEN_CELLS = 20
LEAST_CELLS = 100
"""A count may not end sooner. One that stops on a lucky first screen overstates the share."""
MOST_CELLS = 5000

_EDGES = (0.03, 0.15, 0.4, 0.7)
"""The plasma probabilities at which the strata part."""
_LEAST_RATE = 1e-4
_GUIDED_FIRST, _GUIDED_LAST, _FADE_CELLS = 0.7, 0.2, 300


class Strata(NamedTuple):
    """The strata that hold any cell, from the least likely to be plasma to the most."""

    sizes: Ints
    rates: Floats
    """The mean plasma probability."""


@dataclass(frozen=True)
class Draws:
    """The course of a count. All but `sizes` have an element for each draw."""

    sizes: Ints
    strata: Ints
    weights: Floats
    """The share of all cells that were yet to be drawn in this stratum, over its chance."""
    heaviest: Floats
    """The greatest weight that this draw could have had."""

    def __len__(self) -> int:
        return len(self.strata)

    def first(self, count: int) -> "Draws":
        parts = self.strata[:count], self.weights[:count], self.heaviest[:count]
        return Draws(self.sizes, *parts)


def stratify(probabilities: Floats) -> tuple[Strata, Ints]:
    """Return the strata, and each cell's index among them."""
    bands = np.digitize(probabilities, _EDGES)
    sizes = np.bincount(bands)
    held = sizes > 0
    rates = np.bincount(bands, probabilities)[held] / sizes[held]
    strata = Strata(sizes[held], rates.clip(_LEAST_RATE, 1 - _LEAST_RATE))
    return strata, (held.cumsum() - 1)[bands]


def draw_strata(strata: Strata, rng: np.random.Generator) -> Draws:
    """Choose a stratum for each draw, without replacement.

    The count opens with one cell of each stratum, so that none is missing from the estimate.
    """
    sizes, kinds = strata.sizes, np.arange(len(strata.sizes))
    chances = _chances(strata, min(int(sizes.sum()), MOST_CELLS))
    chosen = np.resize(rng.permutation(kinds), len(chances))
    start = len(kinds)
    while start < len(chosen):
        chances[start:, np.bincount(chosen[:start]) == sizes] = 0
        limits = chances[start:].cumsum(axis=1)
        chances[start:] /= limits[:, -1:]
        chosen[start:] = (rng.random((len(limits), 1)) * limits[:, -1:] >= limits).sum(axis=1)
        # Once a stratum runs out, the later draws are made again without it.
        emptied = [start + np.flatnonzero(chosen[start:] == kind) for kind in kinds]
        left = sizes - np.bincount(chosen[:start])
        ends = [at[n - 1] + 1 for at, n in zip(emptied, left, strict=True) if 0 < n <= len(at)]
        start = min(ends, default=len(chosen))
    is_chosen = chosen[:, None] == kinds
    undrawn = (sizes - is_chosen.cumsum(axis=0) + is_chosen) / sizes.sum()
    weights = np.divide(undrawn, chances, out=np.zeros_like(undrawn), where=undrawn > 0)
    return Draws(sizes, chosen, weights[is_chosen], weights.max(axis=1))


def draw_cells(draws: Draws, stratum_of_cell: Ints, rng: np.random.Generator) -> Ints:
    """Return the index of the cell at each draw."""
    cells = np.empty(len(draws), np.int64)
    for stratum in range(len(draws.sizes)):
        turns = draws.strata == stratum
        members = np.flatnonzero(stratum_of_cell == stratum)
        cells[turns] = rng.choice(members, int(turns.sum()), replace=False)
    return cells


def _chances(strata: Strata, count: int) -> Floats:
    """By [draw, stratum].

    Likely plasma cells soon prove a high share. A low one is proved only by finding few among
    the rest, so the longer a count lasts, the nearer its draws come to plain random ones.
    """
    sizes, rates = strata
    neyman, expected = sizes * np.sqrt(rates * (1 - rates)), sizes * rates
    guided = (neyman / neyman.sum() + expected / expected.sum()) / 2
    fading = np.exp(-np.arange(count) / _FADE_CELLS)[:, None]
    share = _GUIDED_LAST + (_GUIDED_FIRST - _GUIDED_LAST) * fading
    return np.asarray(share * guided + (1 - share) * sizes / sizes.sum())
