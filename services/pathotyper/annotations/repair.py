"""From outlines as they were drawn to valid ones, in time that follows their size."""

from collections.abc import Iterable

import numpy as np
import shapely

from pathotyper.annotations.shapes import check_coordinates
from pathotyper.core.arrays import Geometries
from pathotyper.errors import InputRejected

_FREE_OVERLAPS = 100_000
_OVERLAPS_PER_VERTEX = 5
"""A smooth outline has one, and a grid of tiles three."""
_FEW_VERTICES = 2000
"""Up to here, telling whether a shape is valid is quick, however it winds."""
_PAIRS_AT_ONCE = 2**21


def repaired(drawn: Geometries) -> Geometries:
    """Return the shapes flat and valid.

    Freehand outlines often cross themselves, and what they enclose is kept.
    """
    check_coordinates(shapely.get_coordinates(drawn))
    shapes = shapely.force_2d(drawn)
    doubtful = shapely.get_num_coordinates(shapes) > _FEW_VERTICES
    doubtful[~doubtful] = ~shapely.is_valid(shapes[~doubtful])
    check_untangled(shapes[doubtful & (shapely.get_dimensions(shapes) == 2), np.newaxis])
    doubtful[doubtful] = ~shapely.is_valid(shapes[doubtful])
    shapes[doubtful] = shapely.make_valid(
        shapes[doubtful], method="structure", keep_collapsed=False
    )
    return shapes


def check_untangled(groups: Iterable[Geometries]) -> None:
    """Refuse areas whose edges overlap too often within their groups.

    GEOS takes time for each pair of edges whose boxes overlap, and memory for each crossing, so a
    scribble of 3,000 vertices would take gigabytes.
    """
    allowed = _FREE_OVERLAPS
    for areas in groups:
        edges = _edges(areas)
        tree, step = shapely.STRtree(edges), max(16, _PAIRS_AT_ONCE // (len(edges) + 1))
        allowed += _OVERLAPS_PER_VERTEX * len(edges)
        for start in range(0, len(edges), step):
            first, second = tree.query(edges[start : start + step])
            allowed -= int(np.count_nonzero(start + first < second))
            if allowed < 0:
                raise InputRejected(
                    "The annotation file's outlines cross too often. Are their vertices in the "
                    "order in which they were drawn?"
                )


def _edges(areas: Geometries) -> Geometries:
    rings = shapely.get_rings(shapely.get_parts(areas))
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    # A mouse that rests repeats its vertex.
    starts = np.flatnonzero((ring[:-1] == ring[1:]) & (xy[:-1] != xy[1:]).any(axis=1))
    return np.asarray(shapely.linestrings(np.stack([xy[starts], xy[starts + 1]], axis=1)))
