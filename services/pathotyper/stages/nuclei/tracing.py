"""Outlines, placed within a pixel by the foreground's probability."""

import numpy as np

from pathotyper.analysis.cells.outlines import CLEARANCE_PX, Outlines
from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.kernels import kernel

_STEP_X = (0, 1, 0, -1)  # up, right, down, left
_STEP_Y = (-1, 0, 1, 0)


def trace_outlines(labels: Ints, count: int, foreground: Floats, level: float) -> Outlines:
    """Trace the outer boundary of labels 1 to `count`, each of which is one 4-connected piece.

    There is a vertex between each inner pixel and each outer one beside it, where `foreground`
    crosses `level`, or halfway if it does not. Such an outline is always a valid polygon.
    """
    labels, foreground = np.ascontiguousarray(labels), np.ascontiguousarray(foreground)
    vertices = np.empty((4 * np.count_nonzero(labels), 2), dtype=np.float64)
    offsets = np.zeros(count + 1, dtype=np.int64)
    _trace(labels, foreground, level, np.full((count, 2), -1, dtype=np.int64), vertices, offsets)
    return Outlines(vertices[: offsets[-1]].copy(), offsets)


def centroids(outlines: Outlines) -> Floats:
    """Return the outlines' (n, 2) centres of area."""
    starts, ends = outlines.offsets[:-1], outlines.offsets[1:]
    here, following = outlines.vertices, np.roll(outlines.vertices, -1, axis=0)
    following[ends - 1] = here[starts]
    cross = here[:, :1] * following[:, 1:] - here[:, 1:] * following[:, :1]
    moments = np.add.reduceat((here + following) * cross, starts)
    return np.asarray(moments / (3 * np.add.reduceat(cross, starts)))


@kernel
def _trace(
    labels: Ints, foreground: Floats, level: float, starts: Ints, vertices: Floats, offsets: Ints
) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            if 0 < labels[y, x] <= len(starts) and starts[labels[y, x] - 1, 0] < 0:
                starts[labels[y, x] - 1, 0], starts[labels[y, x] - 1, 1] = x, y
    total = 0
    for i in range(len(starts)):
        # Walk clockwise along pixel edges, from the top of the first pixel in reading order.
        x, y, side = starts[i, 0], starts[i, 1], 0
        while True:
            out_x, out_y = x + _STEP_X[side], y + _STEP_Y[side]
            share = 0.5
            if 0 <= out_x < width and 0 <= out_y < height and foreground[out_y, out_x] < level:
                share = (foreground[y, x] - level) / (foreground[y, x] - foreground[out_y, out_x])
                share = min(max(share, CLEARANCE_PX), 1 - CLEARANCE_PX)
            vertices[total, 0] = x + 0.5 + share * _STEP_X[side]
            vertices[total, 1] = y + 0.5 + share * _STEP_Y[side]
            total += 1
            ahead = (side + 1) % 4
            if not _holds(labels, x + _STEP_X[ahead], y + _STEP_Y[ahead], i + 1):
                side = ahead
            elif _holds(labels, out_x + _STEP_X[ahead], out_y + _STEP_Y[ahead], i + 1):
                x, y, side = out_x + _STEP_X[ahead], out_y + _STEP_Y[ahead], (side + 3) % 4
            else:
                x, y = x + _STEP_X[ahead], y + _STEP_Y[ahead]
            if x == starts[i, 0] and y == starts[i, 1] and side == 0:
                break
        offsets[i + 1] = total


@kernel
def _holds(labels: Ints, x: int, y: int, label: int) -> bool:
    return bool(0 <= x < labels.shape[1] and 0 <= y < labels.shape[0] and labels[y, x] == label)
