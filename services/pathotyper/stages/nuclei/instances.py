"""From the network's maps to one label for each nucleus."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.core.kernels import kernel

_REACH_PX = 8
"""A pixel whose vote falls further than this from every centre joins no nucleus."""

# A long or large nucleus may have several peaks. A lesser peak is dropped if a greater one is near
# and the two vote for places that are closer together, or the heat hardly dips between them.
_TWIN_REACH_PX = 20
_TWIN_CONVERGENCE = 0.85
_TWIN_DIP = 0.75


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
    """Separate the foreground into nuclei.

    Each peak of `heat` is a nucleus, and each pixel joins the one that its offset points to.
    """
    foreground, heat, offsets_px = map(np.ascontiguousarray, (foreground, heat, offsets_px))
    summit = heat >= np.maximum(cv2.dilate(heat, np.ones((3, 3), np.uint8)), min_heat)
    y, x = np.divmod(np.flatnonzero(summit & (foreground >= min_foreground)), heat.shape[1])
    hottest_first = np.argsort(-heat[y, x], kind="stable")
    peaks = np.stack([x, y], axis=1)[hottest_first]
    centres = peaks + offsets_px[:, peaks[:, 1], peaks[:, 0]].T.astype(np.float64)

    votes = np.zeros(heat.shape, dtype=np.int32)
    buckets = np.full([side // _REACH_PX + 1 for side in heat.shape], -1, dtype=np.int32)
    chain = np.full(len(peaks), -1, dtype=np.int32)
    _vote(foreground, heat, offsets_px, min_foreground, peaks, centres, buckets, chain, votes)
    labels, kept = np.zeros_like(votes), np.zeros(len(peaks), dtype=np.bool_)
    _flood(votes, peaks, min_area_px, np.empty((votes.size, 2), dtype=np.int32), labels, kept)
    return Instances(labels, peaks[kept])


@kernel
def _nearest(x: float, y: float, centres: Floats, buckets: Ints, chain: Ints) -> int:
    """The closest centre within reach, or -1. A bucket heads a chain of the centres inside it."""
    best, least = -1, float(_REACH_PX**2)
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
def _has_twin(
    i: int, heat: Floats, peaks: Ints, centres: Floats, buckets: Ints, chain: Ints
) -> bool:
    """Whether peak `i` belongs to a nucleus that is in the buckets already."""
    x, y = peaks[i, 0], peaks[i, 1]
    row, column, span = y // _REACH_PX, x // _REACH_PX, _TWIN_REACH_PX // _REACH_PX + 2
    for r in range(max(row - span, 0), min(row + span + 1, buckets.shape[0])):
        for c in range(max(column - span, 0), min(column + span + 1, buckets.shape[1])):
            j = buckets[r, c]
            while j >= 0:
                dx, dy = peaks[j, 0] - x, peaks[j, 1] - y
                apart = math.hypot(dx, dy)
                if apart <= _TWIN_REACH_PX:
                    voted = math.hypot(centres[j, 0] - centres[i, 0], centres[j, 1] - centres[i, 1])
                    valley = heat[y, x]
                    for step in range(1, int(apart) + 1):
                        along = step / apart
                        valley = min(valley, heat[y + round(along * dy), x + round(along * dx)])
                    if voted < _TWIN_CONVERGENCE * apart or valley > _TWIN_DIP * heat[y, x]:
                        return True
                j = chain[j]
    return False


@kernel
def _vote(
    foreground: Floats,
    heat: Floats,
    offsets: Floats,
    min_foreground: float,
    peaks: Ints,
    centres: Floats,
    buckets: Ints,
    chain: Ints,
    votes: Ints,
) -> None:
    for i in range(len(centres)):
        if not _has_twin(i, heat, peaks, centres, buckets, chain):
            row = min(max(int(centres[i, 1] / _REACH_PX), 0), buckets.shape[0] - 1)
            column = min(max(int(centres[i, 0] / _REACH_PX), 0), buckets.shape[1] - 1)
            chain[i], buckets[row, column] = buckets[row, column], i
    for row in range(votes.shape[0]):
        for column in range(votes.shape[1]):
            if foreground[row, column] >= min_foreground:
                x, y = column + offsets[0, row, column], row + offsets[1, row, column]
                votes[row, column] = _nearest(x, y, centres, buckets, chain) + 1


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
