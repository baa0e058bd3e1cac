"""Many polygons in two flat arrays."""

from typing import NamedTuple

import numpy as np
import shapely

from pathotyper.core.arrays import Floats, Geometries, Ints

CLEARANCE_PX = 0.1
"""A traced vertex lies between the centres of two working pixels, and keeps this far from both.
So rounding to steps no longer than this cannot make an outline touch itself."""


class Outlines(NamedTuple):
    """Many polygons.

    Outline i is `vertices[offsets[i]:offsets[i + 1]]`: (x, y) rows, the first not repeated.
    """

    vertices: Floats
    offsets: Ints

    def polygons(self) -> Geometries:
        owners = np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))
        if not len(owners):
            return np.empty(0, dtype=object)
        return np.asarray(shapely.polygons(shapely.linearrings(self.vertices, indices=owners)))
