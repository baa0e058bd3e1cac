"""Finding bare glass without a model."""

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Rgb

_DARKEST_GLASS = 150
_LEAST_STAIN = 30
"""Between a pixel's brightest and darkest channels. A scanner's tint on glass is less."""
_CLEAN_SHARE = 0.97
"""The rest may be dust."""


def featureless(pixels: Rgb) -> Bools:
    """Return a mask of the pixels with neither colour nor texture."""
    smooth = cv2.blur(pixels, (2, 2))
    contrast = cv2.morphologyEx(smooth[..., 1], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.asarray((contrast < 9) & (np.ptp(smooth, axis=2) < 16))


def blank(pixels: Rgb) -> Bools:
    """Return a mask of the pixels that look like glass, as the inside of a fat cell also does."""
    return featureless(pixels) & (pixels[..., 1] > _DARKEST_GLASS)


def stained(pixels: Rgb) -> Bools:
    """Return a mask of the pixels with too much colour for even noisy, dim or tinted glass."""
    return np.asarray(np.ptp(cv2.blur(pixels, (3, 3)), axis=2) > _LEAST_STAIN)


def wide_open(is_blank: Bools, width_px: int) -> Bools:
    """Return a mask of the blank pixels that lie in a blank square of this width."""
    square = (width_px | 1,) * 2
    clean = cv2.blur(is_blank.astype(np.float32), square) > _CLEAN_SHARE
    return is_blank & (cv2.dilate(clean.view(np.uint8), np.ones(square, np.uint8)) > 0)
