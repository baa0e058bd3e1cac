"""Convex hulls of many small sets of points."""

import math
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.kernels import kernel


class Hulls(NamedTuple):
    """One value for each set, in the units of its points."""

    area: Floats
    feret: Floats
    """The greatest distance between two points."""
    min_feret: Floats
    """The narrowest gap through which the set would pass."""
    feret_angle_deg: Floats
    """The direction of the greatest distance, from the x axis towards the y axis, 0 to 180."""


def measure_hulls(x: Floats, y: Floats, offsets: Ints) -> Hulls:
    """Set i holds the points from `offsets[i]` up to `offsets[i + 1]`."""
    offsets = offsets.astype(np.int64)
    values = np.zeros((len(Hulls._fields), len(offsets) - 1))
    most = int(np.diff(offsets).max(initial=0))
    points = np.asarray(x + 1j * y, dtype=np.complex128)
    _measure(points, offsets, np.empty(2 * most, np.complex128), values)
    return Hulls(*values)


@kernel
def _measure(points: np.ndarray, offsets: Ints, hull: np.ndarray, out: Floats) -> None:
    for item in range(len(offsets) - 1):
        first, count = offsets[item], offsets[item + 1] - offsets[item]
        for i in range(first + 1, first + count):
            point, j = points[i], i
            while j > first and (
                points[j - 1].real > point.real
                or (points[j - 1].real == point.real and points[j - 1].imag > point.imag)
            ):
                points[j] = points[j - 1]
                j -= 1
            points[j] = point

        # Andrew's monotone chain: out along one side, back along the other, to the first point.
        size, kept = 0, 1
        for step in range(2 * count - 1):
            if step == count:
                kept = size
            point = points[first + count - 1 - abs(count - 1 - step)]
            while size > kept:
                edge, onward = hull[size - 1] - hull[size - 2], point - hull[size - 1]
                if edge.real * onward.imag > edge.imag * onward.real:
                    break
                size -= 1
            hull[size] = point
            size += 1

        area, longest, narrowest, axis = 0.0, 0.0, math.inf, 0j
        for i in range(size - 1):
            edge, depth = hull[i + 1] - hull[i], 0.0
            area += (hull[i].real * edge.imag - hull[i].imag * edge.real) / 2
            for j in range(size - 1):
                chord = hull[j] - hull[i]
                depth = max(depth, edge.real * chord.imag - edge.imag * chord.real)
                squared = chord.real * chord.real + chord.imag * chord.imag
                if squared > longest:
                    longest, axis = squared, chord
            narrowest = min(narrowest, depth / math.hypot(edge.real, edge.imag))
        out[0, item] = area
        out[1, item] = math.sqrt(longest)
        out[2, item] = narrowest if area > 0 else 0.0
        out[3, item] = math.degrees(math.atan2(axis.imag, axis.real)) % 180.0
