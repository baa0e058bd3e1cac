"""Masks as polygons that follow the edges of their elements, so that areas are kept exactly."""

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.arrays import Bools, Geometries


def trace(mask: Bools, origin_um: tuple[float, float], step_um: float) -> list[BaseGeometry]:
    """Valid polygons that together cover the true elements of `mask`."""
    if not mask.any():
        return []
    # OpenCV traces pixel centres. At twice the size, each such pixel lies at one element's corner.
    doubled = mask.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 * step_um + origin_um for contour in contours]
    parents = hierarchy[0, :, 3].tolist()
    holes: dict[int, list[int]] = {i: [] for i, parent in enumerate(parents) if parent < 0}
    for index, parent in enumerate(parents):
        if parent >= 0:
            holes[parent].append(index)
    traced = [shapely.Polygon(rings[i], [rings[j] for j in inner]) for i, inner in holes.items()]
    # A ring touches itself where two elements meet only at a corner.
    return list(shapely.make_valid(traced, method="structure", keep_collapsed=False))


def polygons_of(geometry: BaseGeometry) -> Geometries:
    """The separate polygons, without the lines and points that an intersection may leave."""
    parts: Geometries = shapely.get_parts(geometry)
    return parts[shapely.area(parts) > 0]
