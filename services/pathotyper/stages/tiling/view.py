"""One pass over a scene at low resolution, a piece at a time."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Bytes, Rgb
from pathotyper.geometry import Box, Extent
from pathotyper.slides import Region
from pathotyper.stages.tiling.signs import CELL_PX, CELL_UM, VIEW_MPP, count_signs

OVERVIEW_PX = 2048
"""The longest side of an overview, and of a piece that is read at once."""


class CoarseView(NamedTuple):
    overview: Rgb
    signs: Bytes
    """How many signs of tissue each cell of `CELL_UM` holds."""
    unreadable: Bools
    """The cells of which some part could not be decoded."""
    mpp: float
    """The pixel size at which the scene was read."""


def view_scene(
    extent: Extent,
    working_mpp: float,
    read: Callable[[Box, float], Region],
    find_signs: Callable[[Rgb], Bools],
) -> CoarseView:
    """Pass over a scene once, for its overview and its signs of tissue.

    `find_signs` is given pixels of `VIEW_MPP`.
    """
    overview_mpp = max(fitting_mpp(extent, OVERVIEW_PX), working_mpp)
    mpp = min(overview_mpp, VIEW_MPP)
    whole, small, coarse = (extent.box_at(size) for size in (mpp, overview_mpp, VIEW_MPP))
    cells = Box(0, 0, math.ceil(coarse.width / CELL_PX), math.ceil(coarse.height / CELL_PX))
    view = CoarseView(
        np.full((small.height, small.width, 3), 255, np.uint8),
        np.zeros((cells.height, cells.width), np.uint8),
        np.zeros((cells.height, cells.width), bool),
        mpp,
    )
    for top in range(0, whole.height, OVERVIEW_PX):
        for left in range(0, whole.width, OVERVIEW_PX):
            piece = Box(left, top, left + OVERVIEW_PX, top + OVERVIEW_PX).clipped_to(whole)
            pixels, unreadable = read(piece, mpp)
            if (shown := _rescaled(piece, whole, small)).area:
                view.overview[shown.slices_in(small)] = _fitted(pixels, shown)
            signs = count_signs(find_signs(_fitted(pixels, _rescaled(piece, whole, coarse))))
            row, column = round(top * mpp / CELL_UM), round(left * mpp / CELL_UM)
            view.signs[row : row + signs.shape[0], column : column + signs.shape[1]] = signs
            for lost in unreadable:
                view.unreadable[cells_under(lost, mpp)] = True
    return view


def cells_under(box: Box, mpp: float) -> tuple[slice, slice]:
    """Return the rows and columns of the cells that a box of pixels touches."""
    left, top, right, bottom = (edge * mpp / CELL_UM for edge in box)
    return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))


def fitting_mpp(extent: Extent, side_px: int) -> float:
    """Return the scan's pixel size, doubled until the scene fits, as pyramids hold such levels."""
    mpp = extent.pixel_size.mpp
    while max(extent.box_at(mpp)) > side_px:
        mpp *= 2
    return mpp


def _rescaled(box: Box, whole: Box, target: Box) -> Box:
    across, down = target.width / whole.width, target.height / whole.height
    return Box(*(round(edge * scale) for edge, scale in zip(box, (across, down) * 2, strict=True)))


def _fitted(pixels: Rgb, box: Box) -> Rgb:
    resized = cv2.resize(pixels, (box.width, box.height), interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.uint8)
