"""From the network's maps to one label for each nucleus."""

from typing import NamedTuple

import numpy as np

from pathotyper.arrays import Bools, Floats, Ints
from pathotyper.kernels import kernel

_REACH_PX = 8
"""A pixel whose vote falls further than this from every centre joins no nucleus."""
_TWIN_PX = 2.5
"""Two peaks that vote for places this close are one nucleus."""


class Instances(NamedTuple):
    labels: Ints
    """0 for background and i + 1 for nucleus i, which is one 4-connected piece."""
    peaks: Ints
    """(n, 2) x and y of the pixel at the heart of each nucleus."""


def separate_nuclei(
    foreground: Floats,
    heat: Floats,
    offsets_px: Floats,
    *,
    min_foreground: float,
    min_heat: float,
    min_area_px: float,
) -> Instances:
    """Each peak of `heat` is a nucleus, and each pixel joins the one that its offset points to."""
    foreground, heat, offsets_px = map(np.ascontiguousarray, (foreground, heat, offsets_px))
    y, x = np.nonzero((heat >= min_heat) & (foreground >= min_foreground))
    summit = _is_summit(heat, x, y)
    x, y = x[summit], y[summit]
    hottest_first = np.argsort(-heat[y, x], kind="stable")
    peaks = np.stack([x, y], axis=1)[hottest_first]
    centres = peaks + offsets_px[:, peaks[:, 1], peaks[:, 0]].T.astype(np.float64)

    votes = np.zeros(heat.shape, dtype=np.int32)
    buckets = np.full([side // _REACH_PX + 1 for side in heat.shape], -1, dtype=np.int32)
    chain = np.full(len(peaks), -1, dtype=np.int32)
    _vote(foreground, offsets_px, min_foreground, centres, buckets, chain, votes)
    labels, kept = np.zeros_like(votes), np.zeros(len(peaks), dtype=np.bool_)
    _flood(votes, peaks, min_area_px, np.empty((votes.size, 2), dtype=np.int32), labels, kept)
    return Instances(labels, peaks[kept])


@kernel
def _is_summit(heat: Floats, x: Ints, y: Ints) -> Bools:
    summit = np.ones(len(x), dtype=np.bool_)
    for i in range(len(x)):
        for row in range(max(y[i] - 1, 0), min(y[i] + 2, heat.shape[0])):
            for column in range(max(x[i] - 1, 0), min(x[i] + 2, heat.shape[1])):
                if heat[row, column] > heat[y[i], x[i]]:
                    summit[i] = False
    return summit


@kernel
def _nearest(x: float, y: float, reach: float, centres: Floats, buckets: Ints, chain: Ints) -> int:
    """The closest centre within `reach`, or -1. A bucket heads a chain of the centres inside it."""
    best, least = -1, reach * reach
    row, column = int(y / _REACH_PX), int(x / _REACH_PX)
    for r in range(max(row - 1, 0), min(row + 2, buckets.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, buckets.shape[1])):
            i = buckets[r, c]
            while i >= 0:
                distance2 = (centres[i, 0] - x) ** 2 + (centres[i, 1] - y) ** 2
                if distance2 < least:
                    best, least = i, distance2
                i = chain[i]
    return best


@kernel
def _vote(
    foreground: Floats,
    offsets: Floats,
    min_foreground: float,
    centres: Floats,
    buckets: Ints,
    chain: Ints,
    votes: Ints,
) -> None:
    for i in range(len(centres)):
        x, y = centres[i, 0], centres[i, 1]
        if _nearest(x, y, _TWIN_PX, centres, buckets, chain) < 0:
            row = min(max(int(y / _REACH_PX), 0), buckets.shape[0] - 1)
            column = min(max(int(x / _REACH_PX), 0), buckets.shape[1] - 1)
            chain[i], buckets[row, column] = buckets[row, column], i
    for row in range(votes.shape[0]):
        for column in range(votes.shape[1]):
            if foreground[row, column] >= min_foreground:
                x, y = column + offsets[0, row, column], row + offsets[1, row, column]
                votes[row, column] = _nearest(x, y, float(_REACH_PX), centres, buckets, chain) + 1


@kernel
def _flood(
    votes: Ints, peaks: Ints, min_area: float, queue: Ints, labels: Ints, kept: Bools
) -> None:
    """Keep the pixels that touch their own peak, of the nuclei that are large enough."""
    count = 0
    for i in range(len(peaks)):
        if votes[peaks[i, 1], peaks[i, 0]] != i + 1:
            continue
        queue[0, 0], queue[0, 1] = peaks[i, 0], peaks[i, 1]
        votes[peaks[i, 1], peaks[i, 0]] = 0
        visited, area = 0, 1
        while visited < area:
            for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
                x, y = queue[visited, 0] + dx, queue[visited, 1] + dy
                if 0 <= x < votes.shape[1] and 0 <= y < votes.shape[0] and votes[y, x] == i + 1:
                    votes[y, x] = 0
                    queue[area, 0], queue[area, 1] = x, y
                    area += 1
            visited += 1
        if area >= min_area:
            kept[i] = True
            count += 1
            for k in range(area):
                labels[queue[k, 1], queue[k, 0]] = count
