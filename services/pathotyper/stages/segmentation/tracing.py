"""Masks as polygons that are valid by construction, since repairing large ones is slow."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from pathotyper.core.arrays import Bools, Geometries, Ints

_TOLERANCE = 0.34
"""In elements. Two outlines are never closer than 0.707, so moving each by less than half of
that cannot make them meet."""


class Traced(NamedTuple):
    polygons: Geometries
    """One for each piece of the mask; elements that meet at a corner are one piece."""
    elements: Ints
    """(n, 2) row and column of an element of each piece."""


def trace(mask: Bools, origin_um: tuple[float, float], step_um: float) -> Traced:
    """Trace outlines through the middle of the mask's edges.

    They keep its area but for the corners.
    """
    if not mask.any():
        return Traced(np.empty(0, object), np.empty((0, 2), int))
    # OpenCV traces pixel centres. At twice the size, each such pixel lies at one element's corner.
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    parents = hierarchy[0, :, 3]
    is_hole = parents >= 0
    _, piece = np.unique(np.where(is_hole, parents, np.arange(len(parents))), return_inverse=True)
    order = np.lexsort((is_hole, piece))  # each shell, then its holes
    lines = _lines([contours[index] for index in order.tolist()])
    simplified = shapely.simplify(lines, _TOLERANCE, preserve_topology=False)
    points, ring = shapely.get_coordinates(simplified, return_index=True)
    rings_um = np.asarray(shapely.linearrings(points * step_um + origin_um, indices=ring))
    starts = np.array([contours[index][0, 0] for index in np.flatnonzero(~is_hole).tolist()])
    return Traced(
        np.asarray(shapely.polygons(rings_um, indices=piece[order])), starts[:, ::-1] // 2
    )


def _lines(doubled_contours: Sequence[cv2.typing.MatLike]) -> Geometries:
    """A closed line for each contour, through the middles of the edges between its corners."""
    corners = (np.concatenate(doubled_contours).reshape(-1, 2) + 1) // 2
    sizes = np.array([len(contour) for contour in doubled_contours])
    ends = sizes.cumsum()
    following = np.roll(corners, -1, axis=0)
    following[ends - 1] = corners[ends - sizes]
    moves = np.flatnonzero((corners != following).any(axis=1))
    middles, owners = (corners + following)[moves] / 2, np.searchsorted(ends, moves, "right")
    firsts = np.searchsorted(owners, np.arange(len(sizes) + 1))
    closed = np.insert(middles, firsts[1:], middles[firsts[:-1]], axis=0)
    lines = shapely.linestrings(closed, indices=np.arange(len(sizes)).repeat(np.diff(firsts) + 1))
    return np.asarray(lines)
