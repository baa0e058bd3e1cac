"""The nuclei of one image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pathotyper.arrays import Bools, Floats, Ints
from pathotyper.bundles import Decoding
from pathotyper.cells import Outlines
from pathotyper.geometry import Box
from pathotyper.nuclei.instances import separate_nuclei
from pathotyper.nuclei.pooling import pool_activations
from pathotyper.nuclei.tracing import centroids, trace_outlines

_RING_UM = 2.0


class Maps(NamedTuple):
    """The outputs of a nucleus network, for an image of h × w pixels."""

    foreground: Floats
    """(h, w) probability of lying in a nucleus."""
    heat: Floats
    """(h, w) nearness to a nucleus's centre, from 0 to 1."""
    offsets_px: Floats
    """(2, h, w) x and y from each pixel to that centre."""
    activations: Floats
    """(h / stride, w / stride, k)."""

    @property
    def stride_px(self) -> int:
        return len(self.foreground) // len(self.activations)


class Detection(NamedTuple):
    """The chosen nuclei, in reading order and in pixels of the part that was searched."""

    labels: Ints
    """i + 1 for chosen nucleus i; the others have greater numbers."""
    peaks: Ints
    centres_px: Floats
    outlines_px: Outlines
    activations: Floats


def find_nuclei(
    maps: Maps, part: Box, decoding: Decoding, mpp: float, choose: Callable[[Ints], Bools]
) -> Detection:
    """Outline the nuclei within `part` of the maps, whose corner must lie on the stride.

    `choose` is given the (n, 2) peak pixels of them all, and says which to keep.
    """
    rows, columns = slice(part.top, part.bottom), slice(part.left, part.right)
    foreground = maps.foreground[rows, columns]
    labels, peaks = separate_nuclei(
        foreground,
        maps.heat[rows, columns],
        maps.offsets_px[:, rows, columns],
        min_foreground=decoding.foreground,
        min_heat=decoding.peak,
        min_area_px=decoding.min_area_um2 / mpp**2,
    )
    chosen = choose(peaks)
    order, count = np.lexsort((peaks[:, 0], peaks[:, 1], ~chosen)), int(chosen.sum())
    renumbered = np.zeros(len(peaks) + 1, dtype=np.int32)
    renumbered[order + 1] = np.arange(1, len(peaks) + 1)
    labels = renumbered.take(labels)

    outlines = trace_outlines(labels, count, foreground, decoding.foreground)
    centres = centroids(outlines)
    stride = maps.stride_px
    activations = maps.activations[part.top // stride :, part.left // stride :]
    pooled = pool_activations(activations, stride, labels, outlines, centres, _RING_UM / mpp)
    return Detection(labels, peaks[order[:count]], centres, outlines, pooled)
