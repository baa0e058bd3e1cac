"""A separable Lanczos filter whose result does not depend on the box that is asked for.

Weights follow from a pixel's place in the whole scene and are summed as integers, so neighbouring
reads agree to the bit. OpenCV's resizing takes no fractional origin, its warps do not anti-alias,
and Pillow's is several times slower.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Bytes, Floats, Ints, Rgb
from pathotyper.core.kernels import kernel

_LOBES = 3
_WEIGHT_BITS = 14


class Taps(NamedTuple):
    """For each output pixel along one axis, the source pixels that it sums and their weights."""

    sources: Ints
    """Counted from `start`."""
    weights: Ints
    start: int
    stop: int


@lru_cache(maxsize=64)  # a read's patches share their rows and columns
def taps(start: int, stop: int, step: float, source_px: int) -> Taps:
    """Return the taps of outputs `start` to `stop`, which each span `step` source pixels.

    Beyond the source, its last pixel repeats, so a nucleus on the edge keeps its colour.
    """
    stretch = max(1.0, step)
    centres = (np.arange(start, stop)[:, None] + 0.5) * step - 0.5
    count = 4 * int(np.ceil(_LOBES * stretch / 2))
    sources = np.floor(centres - _LOBES * stretch) + 1 + np.arange(count)
    distances = (sources - centres) / stretch
    weights = np.sinc(distances) * np.sinc(distances / _LOBES) * (np.abs(distances) < _LOBES)
    # Rounding the running sum keeps the total exact, and so flat colours unchanged.
    running = weights.cumsum(axis=1)
    whole = np.diff(np.rint(running / running[:, -1:] * 2**_WEIGHT_BITS), axis=1, prepend=0)
    inside = sources.clip(0, source_px - 1).astype(np.int64)
    first, last = int(inside[0, 0]), int(inside[-1, -1])
    return Taps(inside - first, whole.astype(np.int16), first, last + 1)


def filtered(pixels: Rgb, across: Taps, down: Taps) -> Rgb:
    """Resample pixels that cover the taps' `start` to `stop` on each axis."""
    # Summing whole rows vectorises and summing along them does not, so the image is turned.
    # It is turned as single bytes, which OpenCV does far faster than as pixels.
    height, width = len(down.sources), len(across.sources)
    rows = _sum_rows(pixels.reshape(len(pixels), -1), down.sources, down.weights)
    turned = np.asarray(cv2.transpose(rows), np.uint8).reshape(-1, 3 * height)
    columns = _sum_rows(turned, across.sources, across.weights)
    return np.asarray(cv2.transpose(columns.reshape(-1, height)), np.uint8).reshape(
        height, width, 3
    )


def filtered_channels(planes: Floats, across: Taps, down: Taps) -> Floats:
    """Resample any number of float32 channels, as `filtered` does."""
    for axis in (down, across):
        rows = np.ascontiguousarray(planes).reshape(len(planes), -1)
        summed = _sum_real_rows(rows, axis.sources, axis.weights / np.float32(2**_WEIGHT_BITS))
        planes = summed.reshape(-1, *planes.shape[1:]).swapaxes(0, 1)
    return planes


@kernel
def _sum_real_rows(rows: Floats, sources: Ints, weights: Floats) -> Floats:
    result = np.zeros((len(sources), rows.shape[1]), np.float32)
    for output in range(len(sources)):
        total = result[output]
        for tap in range(sources.shape[1]):
            row, weight = rows[sources[output, tap]], weights[output, tap]
            for i in range(len(row)):
                total[i] += weight * row[i]
    return result


@kernel
def _sum_rows(rows: Bytes, sources: Ints, weights: Ints) -> Bytes:
    length = rows.shape[1]
    result = np.empty((len(sources), length), np.uint8)
    total = np.empty(length, np.int32)
    for output in range(len(sources)):
        total[:] = 1 << (_WEIGHT_BITS - 1)
        source, weight = sources[output], weights[output]
        # Four taps a pass, to load and store the totals less often.
        for tap in range(0, len(source), 4):
            a, b = rows[source[tap]], rows[source[tap + 1]]
            c, d = rows[source[tap + 2]], rows[source[tap + 3]]
            wa, wb, wc, wd = weight[tap], weight[tap + 1], weight[tap + 2], weight[tap + 3]
            for i in range(length):
                total[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
        row = result[output]
        for i in range(length):
            row[i] = min(max(total[i] >> _WEIGHT_BITS, 0), 255)
    return result
