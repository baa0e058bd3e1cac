"""Hodges and Lehmann's estimates of a shift, with the 95% intervals that go with rank tests.

Each is an order statistic of all pairs. Those are counted and never listed, so that memory follows
the number of subjects.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from pathotyper.core.arrays import Floats

_TAIL = 0.025
_LEAST_FOR_NORMAL = 50


class Shift(NamedTuple):
    value: float
    interval: tuple[float, float]
    """Undefined where there are too few subjects for 95%."""


def shift_between(first: Floats, second: Floats) -> Shift:
    """Return the median of the differences between each second value and each first one."""
    m, n, ordered = len(first), len(second), np.sort(second)
    if max(m, n) < _LEAST_FOR_NORMAL:
        rank = _exact_rank(m * n, ((n + i, i) for i in range(1, m + 1)))
    else:
        rank = _normal_rank(m * n, m * n * (m + n + 1) / 12)

    def at_most(shift: float) -> float:
        return float(np.searchsorted(ordered, first + shift, "right").sum())

    return _estimate(at_most, m * n, rank, np.ptp(np.r_[first, second]))


def shift_within(changes: Floats) -> Shift:
    """Return the median of the means of each two changes, and of the changes themselves."""
    n, ordered = len(changes), np.sort(changes)
    pairs = n * (n + 1) // 2
    if n < _LEAST_FOR_NORMAL:
        rank = _exact_rank(pairs, ((2 * i, i) for i in range(1, n + 1)))
    else:
        rank = _normal_rank(pairs, pairs * (2 * n + 1) / 12)

    def at_most(shift: float) -> float:
        both_ways = np.searchsorted(ordered, 2 * shift - ordered, "right").sum()
        return float(both_ways + np.sum(ordered <= shift)) / 2

    return _estimate(at_most, pairs, rank, np.abs(changes).max())


def _exact_rank(pairs: int, factors: Iterable[tuple[int, int]]) -> int:
    """The statistic's chances are the coefficients of a product of (1 - q**a) / (1 - q**b)."""
    ways = [1] + [0] * pairs
    for a, b in factors:
        for i in range(pairs, a - 1, -1):
            ways[i] -= ways[i - a]
        for i in range(b, pairs + 1):
            ways[i] += ways[i - b]
    chances = np.cumsum(np.array(ways, float)) / float(sum(ways))
    return int(np.sum(chances < _TAIL))


def _normal_rank(pairs: int, variance: float) -> int:
    return int(pairs / 2 + stats.norm.ppf(_TAIL) * np.sqrt(variance) + 0.5)


def _estimate(at_most: Callable[[float], float], pairs: int, rank: int, reach: float) -> Shift:
    bound = 2 * reach or 1.0
    digits = 11 - int(np.log10(bound))

    def nth(n: int) -> float:
        found = optimize.bisect(lambda x: at_most(x) - n + 0.25, -bound, bound, xtol=bound * 1e-14)
        return round(float(found), digits) + 0.0

    median = (nth((pairs + 1) // 2) + nth(pairs // 2 + 1)) / 2
    return Shift(median, (nth(rank), nth(pairs + 1 - rank)) if rank > 0 else (np.nan, np.nan))
