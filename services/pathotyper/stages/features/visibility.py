"""How much of a cell's surroundings lies in the area where cells were looked for."""

import math

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Floats
from pathotyper.core.kernels import kernel


def visible_shares(centres_um: Floats, radii_um: Floats, seen_um: BaseGeometry) -> Floats:
    """Return the share of each circle's circumference inside `seen_um`, by [centre, radius]."""
    shares = np.zeros((len(centres_um), len(radii_um)))
    reach_um = radii_um.max() + 1
    window = shapely.box(*centres_um.min(axis=0) - reach_um, *centres_um.max(axis=0) + reach_um)
    if seen_um.contains(window):
        return shares + 1
    parts = shapely.get_parts(shapely.orient_polygons(seen_um.intersection(window)))
    corners, ring = shapely.get_coordinates(shapely.get_rings(parts), return_index=True)
    edges = np.hstack([corners[:-1], corners[1:]])[ring[:-1] == ring[1:]]
    _add_arcs(np.ascontiguousarray(centres_um, np.float64), edges, radii_um, shares)
    return np.clip(shares / (2 * np.pi), 0, 1)


@kernel
def _add_arcs(centres: Floats, edges: Floats, radii: Floats, arcs: Floats) -> None:
    """A polygon is the signed sum of the triangles between a centre and its edges, and each
    triangle holds the arc of a circle behind which its edge runs outside that circle."""
    for cell in range(len(centres)):
        for edge in range(len(edges)):
            x, y = edges[edge, 0] - centres[cell, 0], edges[edge, 1] - centres[cell, 1]
            dx, dy = edges[edge, 2] - edges[edge, 0], edges[edge, 3] - edges[edge, 1]
            cross, length = x * dy - y * dx, math.hypot(dx, dy)
            if cross == 0:
                continue
            # Angles are taken from the foot of the perpendicular on the edge's line.
            height, along = abs(cross) / length, (x * dx + y * dy) / length
            start, end = math.atan2(along, height), math.atan2(along + length, height)
            nearest = math.hypot(height, max(along, min(0.0, along + length)))
            for circle in range(len(radii)):
                arc = end - start
                if radii[circle] > nearest:
                    half = math.acos(height / radii[circle])
                    arc -= min(end, half) - max(start, -half)
                arcs[cell, circle] += arc if cross > 0 else -arc
