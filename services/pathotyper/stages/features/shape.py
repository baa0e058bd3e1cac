"""The shape of each nucleus, from its sub-pixel outline."""

import numpy as np

from pathotyper.analysis.cells import Outlines
from pathotyper.core.arrays import Floats, Ints
from pathotyper.features import ANGLE, SHAPE_NAMES
from pathotyper.stages.features.hulls import measure_hulls

SMOOTHING_UM = 0.6
"""The σ, along an outline, that removes the steps of 0.5 µm pixels and keeps a nucleus's lobes."""
_SAMPLES = 45
"""Odd, since an even number has a highest harmonic without a mirror image."""


def measure_shapes(outlines_um: Outlines) -> Floats:
    """Return a row of `SHAPE_NAMES` for each outline."""
    starts, sizes = outlines_um.offsets[:-1], np.diff(outlines_um.offsets)
    if not len(starts):
        return np.empty((0, len(SHAPE_NAMES)))
    x, y, following = _centred(outlines_um)
    area, major, minor = _ellipses(x, y, following, starts)
    circularity = _circularities(x + 1j * y, following, starts, sizes)
    hulls = measure_hulls(x, y, outlines_um.offsets)
    columns = {
        "area_um2": area,
        "perimeter_um": np.sqrt(4 * np.pi * area / circularity),
        "circularity": circularity,
        "feret_um": hulls.feret,
        "min_feret_um": hulls.min_feret,
        ANGLE: hulls.feret_angle_deg,
        "aspect_ratio": major / minor,
        "roundness": 4 * area / (np.pi * major**2),
        "solidity": area / hulls.area,
    }
    return np.column_stack([columns[name] for name in SHAPE_NAMES])


def measure_eccentricities(outlines_um: Outlines) -> Floats:
    """Return the eccentricity of the ellipse that has each outline's second moments."""
    _, major, minor = _ellipses(*_centred(outlines_um), outlines_um.offsets[:-1])
    return np.asarray(np.sqrt(1 - (minor / major) ** 2))


def _centred(outlines: Outlines) -> tuple[Floats, Floats, Ints]:
    """Each vertex about its outline's middle, and the index of the vertex that follows it."""
    starts, sizes = outlines.offsets[:-1], np.diff(outlines.offsets)
    # Far from the scene's origin, products of raw coordinates would lose a nucleus's digits.
    x, y = (
        axis - np.repeat(np.add.reduceat(axis, starts) / sizes, sizes)
        for axis in outlines.vertices.T.astype(np.float64)
    )
    following = np.arange(1, len(x) + 1)
    following[starts + sizes - 1] = starts
    return x, y, following


def _ellipses(x: Floats, y: Floats, following: Ints, starts: Ints) -> tuple[Floats, Floats, Floats]:
    """Each polygon's area, and the axes of the ellipse that has its second moments."""
    next_x, next_y = x[following], y[following]
    cross = x * next_y - next_x * y
    area = np.add.reduceat(cross, starts) / 2

    def average(terms: Floats, divisor: int) -> Floats:
        return np.asarray(np.add.reduceat(terms * cross, starts) / (divisor * area))

    sum_x, sum_y = x + next_x, y + next_y
    mean_x, mean_y = average(sum_x, 6), average(sum_y, 6)
    xx = average(sum_x * sum_x - x * next_x, 12) - mean_x**2
    yy = average(sum_y * sum_y - y * next_y, 12) - mean_y**2
    xy = average(sum_x * sum_y + x * y + next_x * next_y, 24) - mean_x * mean_y
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    return np.abs(area), 4 * np.sqrt(middle + spread), 4 * np.sqrt(middle - spread)


def _circularities(points: np.ndarray, following: Ints, starts: Ints, sizes: Ints) -> Floats:
    """4π × area / perimeter² of each outline once smoothed. The points are x + iy.

    Smoothing shrinks an outline, but this ratio does not depend on size.
    """
    edges = points[following] - points
    steps = np.abs(edges)
    along = np.cumsum(steps) - steps
    lengths = np.add.reduceat(steps, starts)[:, None]

    # Samples start at the outermost vertex, since the first one changes when a slide is turned.
    reach = points.real**2 + points.imag**2
    outermost = np.flatnonzero(reach == np.repeat(np.maximum.reduceat(reach, starts), sizes))
    phase = along[outermost[np.searchsorted(outermost, starts)]] - along[starts]
    turns = phase[:, None] / lengths + np.arange(_SAMPLES) / _SAMPLES
    positions = along[starts, None] + (turns - np.floor(turns)) * lengths
    edge = np.minimum(np.searchsorted(along, positions, "right"), (starts + sizes)[:, None]) - 1
    samples = points[edge] + (edges / np.maximum(steps, 1e-12))[edge] * (positions - along[edge])

    harmonics = np.fft.fftfreq(_SAMPLES, 1 / _SAMPLES)
    gain = np.exp(-2 * (np.pi * SMOOTHING_UM / lengths * harmonics) ** 2)
    spectrum = np.fft.fft(samples) * gain
    area = np.pi * np.abs((spectrum.real**2 + spectrum.imag**2) @ harmonics) / _SAMPLES**2
    perimeter = 2 * np.pi * np.abs(np.fft.ifft(spectrum * harmonics)).mean(axis=1)
    return np.asarray(4 * np.pi * area / perimeter**2)
