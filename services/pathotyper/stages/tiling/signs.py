"""Signs of tissue in a coarse view, and the blocks that they make worth reading."""

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Bytes, Rgb

VIEW_MPP = 8.0
CELL_PX = 8
"""Signs are counted in squares of this many pixels of the view."""
CELL_UM = CELL_PX * VIEW_MPP

BLACK = 16
"""No channel is this bright where a scanner left black."""
_SURROUND_PX = 15
_MIN_CONTRAST = 4
"""In 8-bit levels. The wall of a pale fat cell still darkens its pixel by this much."""
_VIVID = 50
_MIN_SIGNS = 10
"""In a cell and the eight around it. A speck of dust gives fewer."""


def find_signs(view: Rgb) -> Bools:
    """Return a mask of the pixels that are darker than the 120 µm around them, or vividly coloured.

    Comparing with the surround, not with white, passes over glass of any even shade, and over
    the steps between scanned and unscanned areas.
    """
    surround = np.ones((_SURROUND_PX, _SURROUND_PX), np.uint8)
    red, green, blue = cv2.split(view)
    lightest = cv2.max(cv2.max(red, green), blue)
    darkest = cv2.min(cv2.min(red, green), blue)
    darker = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, surround) >= _MIN_CONTRAST
    signs: Bools = (darker & (lightest >= BLACK)) | (cv2.subtract(lightest, darkest) >= _VIVID)
    return signs


def count_signs(signs: Bools) -> Bytes:
    """Return the number of signs in each cell."""
    padded = np.pad(signs, [(0, -side % CELL_PX) for side in signs.shape])
    cells = padded.reshape(len(padded) // CELL_PX, CELL_PX, -1, CELL_PX)
    counts: Bytes = cells.sum(axis=(1, 3), dtype=np.uint8)
    return counts


def may_hold_tissue(counts: Bytes) -> Bools:
    """Return a mask of the cells with enough signs in or beside them.

    It reaches a cell beyond the tissue.
    """
    nearby = cv2.boxFilter(counts, cv2.CV_32F, (3, 3), normalize=False)
    return np.asarray(nearby >= _MIN_SIGNS)
