"""The nuclei of one image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pathotyper.analysis.cells import Outlines
from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.geometry import Box
from pathotyper.models.bundles import Decoding
from pathotyper.stages.nuclei.instances import separate_nuclei
from pathotyper.stages.nuclei.pooling import pool_activations
from pathotyper.stages.nuclei.tracing import centroids, trace_outlines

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

    def part(self, box: Box) -> "Maps":
        """Return views of the maps in a box whose top left corner lies on the stride."""
        fine = np.s_[..., box.top : box.bottom, box.left : box.right]
        left, top, right, bottom = (-(-edge // self.stride_px) for edge in box)
        coarse = self.activations[top:bottom, left:right]
        return Maps(self.foreground[fine], self.heat[fine], self.offsets_px[fine], coarse)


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
    foreground, heat, offsets_px, activations = maps.part(part)
    labels, peaks = separate_nuclei(
        foreground,
        heat,
        offsets_px,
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
    ring_px = _RING_UM / mpp
    pooled = pool_activations(activations, maps.stride_px, labels, outlines, centres, ring_px)
    return Detection(labels, peaks[order[:count]], centres, outlines, pooled)
