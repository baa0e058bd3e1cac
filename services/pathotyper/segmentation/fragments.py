"""Which pieces of analysed tissue make up one fragment."""

import numpy as np
import shapely

from pathotyper.arrays import Geometries, Ints

MIN_FRAGMENT_UM2 = 2_500.0
"""Anything smaller than 50 × 50 µm is a crumb."""
TEAR_UM = 16.0
"""Pieces this close are parted by a tear in the section, not by a gap between fragments."""
BRIDGE_UM = 1_000.0
"""The widest fold, ink stroke or unreadable patch that a fragment is followed across."""


def group_fragments(pieces_um: Geometries, obscured_um: Geometries) -> list[shapely.MultiPolygon]:
    """Disjoint polygons of tissue as fragments, ordered by their top edge and then their left.

    `obscured_um` holds the polygons under which tissue may go on unseen.
    """
    pairs = np.hstack([_neighbours(pieces_um, TEAR_UM), _bridged(pieces_um, obscured_um)])
    groups: dict[int, list[shapely.Polygon]] = {}
    for piece, root in zip(pieces_um, _roots(len(pieces_um), pairs), strict=True):
        groups.setdefault(root, []).append(piece)
    fragments = [shapely.MultiPolygon(group) for group in groups.values()]
    return sorted(
        (fragment for fragment in fragments if fragment.area >= MIN_FRAGMENT_UM2),
        key=lambda fragment: (fragment.bounds[1], fragment.bounds[0]),
    )


def _neighbours(geometries: Geometries, distance_um: float) -> Ints:
    return shapely.STRtree(geometries).query(geometries, "dwithin", distance_um)


def _bridged(pieces: Geometries, obscured: Geometries) -> Ints:
    """Pairs of pieces that meet the same obscured patch at places near each other.

    A ring of ink that touches two fragments on opposite sides therefore does not join them.
    """
    large = np.flatnonzero(shapely.area(pieces) >= MIN_FRAGMENT_UM2)
    piece, patch = shapely.STRtree(obscured).query(pieces[large], "intersects")
    shared = np.bincount(patch)[patch] > 1
    piece, patch = large[piece[shared]], patch[shared]
    first, second = _neighbours(shapely.intersection(pieces[piece], obscured[patch]), BRIDGE_UM)
    same = patch[first] == patch[second]
    return np.stack([piece[first[same]], piece[second[same]]])


def _roots(count: int, pairs: Ints) -> list[int]:
    """For each item, one item that stands for all those linked to it."""
    parent = list(range(count))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    for first, second in pairs.T.tolist():
        parent[root(first)] = root(second)
    return [root(item) for item in range(count)]
