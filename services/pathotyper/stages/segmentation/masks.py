"""Rules that need more context than one block has: the insides of fat cells, and fragments."""

from collections.abc import Iterable

import cv2
import numpy as np

from pathotyper.analysis import NO_HOST, OUTSIDE
from pathotyper.core.arrays import Bools, Bytes, Ints

MAX_HOLLOW_UM = 200.0
"""The diameter of the largest fat cell."""
MIN_WALL_SHARE = 0.4
"""Of a gap's rim, for the gap to be a fat cell. One cut by an image's corner has a little more."""
MIN_LOBULE_SHARE = 0.8
"""Of a square as wide as the largest fat cell. The rest of a lobule is vessels and septa."""
TEAR_UM = 16.0
"""Pieces this close are parted by a tear in the section, not by a gap between fragments."""
BRIDGE_UM = 1_000.0
"""The widest fold, ink stroke or unreadable patch that a fragment is followed across."""


def has_class(classes: Bytes, codes: Iterable[int]) -> Bools:
    """Return a mask of where the class is one of `codes`."""
    table = np.zeros(256, np.uint8)
    table[list(codes)] = 1
    return np.asarray(cv2.LUT(classes, table)).view(bool)


def inside_cells(walls: Bools, background: Bools, step_um: float) -> Bools:
    """Return the gaps of background that are small enough, and walled enough, to be in a cell."""
    count, gaps, stats, _ = cv2.connectedComponentsWithStats(
        background.view(np.uint8), connectivity=4
    )
    around = np.ones((3, 3), np.uint8)
    rim = background & (cv2.erode(background.view(np.uint8), around, borderValue=(0,)) == 0)
    on_wall = cv2.dilate(walls.view(np.uint8), around)[rim]
    rims = gaps[rim]
    walled = np.bincount(rims, on_wall, count) > MIN_WALL_SHARE * np.bincount(rims, None, count)
    small = stats[:, cv2.CC_STAT_AREA] * step_um**2 <= np.pi * (MAX_HOLLOW_UM / 2) ** 2
    inside: Bools = (walled & small)[np.asarray(gaps, np.int32)]
    return inside


def in_lobules(classes: Bytes, fat: int, step_um: float) -> Bools:
    """Return where fat is part of a lobule: a mass of it, with the cells on its border.

    Goblet cells, lumens, clefts and mucus look like fat from close by, but form no such mass.
    """
    is_fat, side = classes == fat, round(MAX_HOLLOW_UM / step_um) | 1
    fat_share, seen_share = (
        cv2.blur(mask * np.uint8(255), (side, side)) for mask in (is_fat, classes != OUTSIDE)
    )
    hearts = is_fat & (fat_share > cv2.convertScaleAbs(seen_share, alpha=MIN_LOBULE_SHARE))
    reach = np.ones((2 * side + 1,) * 2, np.uint8)
    return np.asarray(is_fat & (cv2.dilate(hearts.view(np.uint8), reach) > 0))


def spread_classes(classes: Bytes, sources: Bools, over: Bools, steps: int) -> Bytes:
    """Return the classes of `sources`, grown by `steps` elements into `over`; else `NO_HOST`."""
    spread = np.where(sources, classes, np.uint8(NO_HOST))
    for _ in range(steps):
        # NO_HOST is the greatest value, so the least neighbour has a class wherever one has.
        neighbour = cv2.erode(spread, np.ones((3, 3), np.uint8))
        np.copyto(spread, neighbour, where=over & (spread == NO_HOST))
    return spread


def link_pieces(analysed: Bools, obscured: Bools, step_um: float) -> Ints:
    """Return a number for each element of `analysed`, shared by the parts of one piece.

    `obscured` is where tissue may go on unseen.
    """
    away = cv2.distanceTransform((~analysed).view(np.uint8), cv2.DIST_L2, 3)
    linked = (away <= TEAR_UM / 2 / step_um) | (obscured & (away <= BRIDGE_UM / 2 / step_um))
    del away
    return np.asarray(cv2.connectedComponents(linked.view(np.uint8))[1])
