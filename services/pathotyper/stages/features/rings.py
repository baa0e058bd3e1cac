"""The ring of cytoplasm around each nucleus."""

import numpy as np

from pathotyper.core.arrays import Ints
from pathotyper.core.kernels import kernel

RING_UM = 3.5


def find_rings(labels: Ints, mpp: float, ring_um: float = RING_UM) -> Ints:
    """Give each pixel outside the nuclei the label of the nearest one within `ring_um`, else 0.

    A pixel on the midline belongs to neither nucleus: any choice would favour one direction.
    """
    reach_px = ring_um / mpp
    rings = np.zeros(labels.shape, np.int32)
    squared = np.full(labels.shape, int(reach_px**2) + 1, np.int16)
    _claim(np.ascontiguousarray(labels, np.int32), int(reach_px), squared, rings)
    return rings


@kernel
def _claim(labels: Ints, reach: int, squared: Ints, rings: Ints) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label == 0:
                continue
            # On a side where another nuclear pixel adjoins, that one is nearer to all beyond it.
            top = max(y - reach, 0) if y > 0 and labels[y - 1, x] == 0 else y
            left = max(x - reach, 0) if x > 0 and labels[y, x - 1] == 0 else x
            bottom = min(y + reach, height - 1) if y + 1 < height and labels[y + 1, x] == 0 else y
            right = min(x + reach, width - 1) if x + 1 < width and labels[y, x + 1] == 0 else x
            if top == bottom and left == right:
                continue
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    distance = (row - y) * (row - y) + (column - x) * (column - x)
                    if distance > squared[row, column] or labels[row, column] != 0:
                        continue
                    if distance < squared[row, column]:
                        squared[row, column] = distance
                        rings[row, column] = label
                    elif rings[row, column] != label:
                        rings[row, column] = 0
