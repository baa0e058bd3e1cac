"""The network's activations, summarised for each nucleus."""

import numpy as np

from pathotyper.analysis.cells import Outlines
from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.kernels import kernel


def pool_activations(
    activations: Floats,
    stride_px: int,
    labels: Ints,
    outlines_px: Outlines,
    centres_px: Floats,
    ring_px: float,
) -> Floats:
    """Return (n, 2k) means of (h, w, k) `activations`: over each nucleus, then `ring_px` outside.

    The activations stay at their own stride, since enlarging them costs more than the network.
    """
    activations = np.ascontiguousarray(activations)
    sums = np.zeros((len(centres_px), 2, activations.shape[2]), dtype=np.float32)
    counts = np.zeros((len(centres_px), 2, 1), dtype=np.float32)
    labels = np.ascontiguousarray(labels)
    _pool(activations, stride_px, labels, *outlines_px, centres_px, ring_px, sums, counts)
    return (sums / counts).reshape(len(sums), 2 * activations.shape[2])


@kernel
def _pool(
    activations: Floats,
    stride: int,
    labels: Ints,
    vertices: Floats,
    offsets: Ints,
    centres: Floats,
    ring: float,
    sums: Floats,
    counts: Floats,
) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            i = labels[y, x] - 1
            if 0 <= i < len(centres):
                counts[i, 0, 0] += 1
                row, column = y // stride, x // stride
                for k in range(activations.shape[2]):
                    sums[i, 0, k] += activations[row, column, k]
    for i in range(len(centres)):
        for v in range(offsets[i], offsets[i + 1]):
            dx, dy = vertices[v, 0] - centres[i, 0], vertices[v, 1] - centres[i, 1]
            outwards = ring / max((dx * dx + dy * dy) ** 0.5, 1e-6)
            column = min(max(int(vertices[v, 0] + dx * outwards), 0), width - 1) // stride
            row = min(max(int(vertices[v, 1] + dy * outwards), 0), height - 1) // stride
            counts[i, 1, 0] += 1
            for k in range(activations.shape[2]):
                sums[i, 1, k] += activations[row, column, k]
