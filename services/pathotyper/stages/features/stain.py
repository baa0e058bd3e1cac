"""Haematoxylin and eosin in each nucleus and in its ring, in units of optical density."""

import math

import numpy as np

from pathotyper.core.arrays import Bools, Floats, Ints, Rgb
from pathotyper.core.kernels import kernel
from pathotyper.features import STAIN_NAMES, STAIN_STATISTICS
from pathotyper.slides.stains import EOSIN, HAEMATOXYLIN
from pathotyper.stages.features.rings import RING_UM, find_rings

LEVEL = 0.005
"""Statistics come from histograms with bins of this optical density, about one grey level."""
_MODE_LEVELS = 11
"""A nucleus has too few pixels to fill single bins: the mode is the mean of the fullest run."""
_LEVELS = 4096
_ZERO = _LEVELS // 2


def _lookup_table() -> Floats:
    """By [channel, intensity, stain], the levels that a channel adds to a stain's amount."""
    vectors = np.array([HAEMATOXYLIN, EOSIN])
    unmixing = np.linalg.pinv(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    density = -np.log10(np.maximum(np.arange(256), 1) / 255)
    return np.asarray(density[None, :, None] * unmixing[:, None, :] / LEVEL)


_TABLE = _lookup_table()


def measure_stains(pixels: Rgb, labels: Ints, count: int, mpp: float, seen: Bools) -> Floats:
    """Return a row of `STAIN_NAMES` for each of the labels 1 to `count`, from the `seen` pixels.

    Nuclei with greater labels only bound the rings. A compartment without pixels gives NaN.
    """
    if not count:
        return np.empty((0, len(STAIN_NAMES)))
    labels = np.ascontiguousarray(labels, np.int32)
    boxes = np.tile(np.array([*labels.shape, -1, -1], np.int64), (count, 1))
    values = np.full((2, count, 2, len(STAIN_STATISTICS)), np.nan)
    histograms = np.zeros((2, _LEVELS), np.int64)
    _bound(labels, boxes)
    ring = find_rings(labels, mpp), int(RING_UM / mpp)
    pixels, seen = np.ascontiguousarray(pixels), np.ascontiguousarray(seen)
    for compartment, (owners, margin) in enumerate([(labels, 0), ring]):
        grown = np.clip(boxes + margin * np.array([-1, -1, 1, 1]), 0, np.tile(seen.shape, 2) - 1)
        _measure(pixels, seen, owners, grown, _TABLE, histograms, values[compartment])
    return values.swapaxes(0, 1).reshape(count, len(STAIN_NAMES))


@kernel
def _bound(labels: Ints, boxes: Ints) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            cell = labels[y, x] - 1
            if 0 <= cell < len(boxes):
                boxes[cell, 0] = min(boxes[cell, 0], y)
                boxes[cell, 1] = min(boxes[cell, 1], x)
                boxes[cell, 2] = y
                boxes[cell, 3] = max(boxes[cell, 3], x)


@kernel
def _measure(
    pixels: Rgb,
    seen: Bools,
    owners: Ints,
    boxes: Ints,
    table: Floats,
    histograms: Ints,
    out: Floats,
) -> None:
    for cell in range(len(boxes)):
        count, low_h, high_h, low_e, high_e = 0, _LEVELS, 0, _LEVELS, 0
        for y in range(boxes[cell, 0], boxes[cell, 2] + 1):
            for x in range(boxes[cell, 1], boxes[cell, 3] + 1):
                if owners[y, x] != cell + 1 or not seen[y, x]:
                    continue
                red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
                h = int(table[0, red, 0] + table[1, green, 0] + table[2, blue, 0] + _ZERO + 0.5)
                e = int(table[0, red, 1] + table[1, green, 1] + table[2, blue, 1] + _ZERO + 0.5)
                histograms[0, h] += 1
                histograms[1, e] += 1
                low_h, high_h = min(low_h, h), max(high_h, h)
                low_e, high_e = min(low_e, e), max(high_e, e)
                count += 1
        if count:
            _drain(histograms[0], low_h, high_h, count, out[cell, 0])
            _drain(histograms[1], low_e, high_e, count, out[cell, 1])


@kernel
def _drain(histogram: Ints, low: int, high: int, count: int, out: Floats) -> None:
    """Write a histogram's `STAIN_STATISTICS`, and leave it empty."""
    total = below = run = run_total = fullest = fullest_total = lower = upper = 0
    for level in range(low, high + 1):
        if 2 * below < count:
            lower = level
        if 2 * below <= count:
            upper = level
        entering, leaving = histogram[level], histogram[level - _MODE_LEVELS]
        below += entering
        total += entering * level
        run += entering - leaving
        run_total += entering * level - leaving * (level - _MODE_LEVELS)
        if run > fullest:
            fullest, fullest_total = run, run_total
    mean = total / count
    second = third = fourth = 0.0
    for level in range(low, high + 1):
        deviation = level - mean
        square = histogram[level] * deviation * deviation
        second += square
        third += square * deviation
        fourth += square * deviation * deviation
        histogram[level] = 0
    variance = second / count
    out[0] = (mean - _ZERO) * LEVEL
    out[1] = math.sqrt(variance) * LEVEL
    out[2] = third / (second * math.sqrt(variance))
    out[3] = fourth / (second * variance) - 3
    out[4] = (low - _ZERO) * LEVEL
    out[5] = ((lower + upper) / 2 - _ZERO) * LEVEL
    out[6] = (high - _ZERO) * LEVEL
    out[7] = (fullest_total / fullest - _ZERO) * LEVEL
