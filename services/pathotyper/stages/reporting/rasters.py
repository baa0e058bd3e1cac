"""A fragment and its cells on a coarse grid."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Floats

_FRACTION_BITS = 8


class Raster(NamedTuple):
    tissue: Floats
    """1 in the fragment, else 0."""
    origin_um: Floats
    """The centre of element (0, 0)."""
    step_um: float

    def total(self, centres_um: Floats, weights: Floats | float = 1) -> Floats:
        """Return the sum, in each element, of the weights of the cells that are centred there."""
        height, width = self.tissue.shape
        places = np.rint((centres_um - self.origin_um) / self.step_um).astype(np.intp)
        held = ((places >= 0) & (places < (width, height))).all(axis=1)
        totals = np.zeros_like(self.tissue)
        np.add.at(totals, tuple(places[held].T[::-1]), np.broadcast_to(weights, len(places))[held])
        return totals


def rasterise(fragment_um: BaseGeometry, step_um: float, margin: int) -> Raster:
    """Rasterise a fragment and its cells, with `margin` more elements on every side."""
    low_um, high_um = np.reshape(fragment_um.bounds, (2, 2))
    origin_um = low_um - margin * step_um
    width, height = np.ceil((high_um - low_um) / step_um).astype(int) + 2 * margin + 1
    tissue = np.zeros((height, width), np.float32)
    rings = [
        np.rint((shapely.get_coordinates(ring) - origin_um) / step_um * 2**_FRACTION_BITS)
        for ring in shapely.get_rings(shapely.get_parts(fragment_um))
    ]
    cv2.fillPoly(tissue, [ring.astype(np.int32) for ring in rings], 1, shift=_FRACTION_BITS)
    return Raster(tissue, origin_um, step_um)


def smooth(grid: Floats, sigma: float) -> Floats:
    """Smooth a grid with a Gaussian of `sigma` elements, with nothing beyond the grid."""
    return np.asarray(cv2.GaussianBlur(grid, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT))
