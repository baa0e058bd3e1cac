"""Whether an image shows light that passed through a section, or light from the specimen."""

import cv2
import numpy as np

from pathotyper.core.arrays import Floats, Rgb
from pathotyper.stages.tiling.signs import BLACK

_DIM, _PALE, _LEAST_LIGHT = 40, 60, 150
_LEAST_MEDIAN = 55
"""In 8-bit levels."""
_NEVER_DARK, _NEVER_BLACK = 0.2, 0.1
"""An image's darkest level, as a share of its brightest."""
_BRIGHT_MIDDLE, _NEVER_DARK_MIDDLE = 0.6, 0.25
"""How far up its range an image's median lies."""
_DARKEST_PERCENTILE = 15
_LEAST_RELIEF = 0.6
"""Of the darkest places, as a share of the whole image's."""


def glows(scene: Rgb) -> bool:
    """Return whether a scene shows light from the specimen: shapes on black, and nothing pale."""
    red, green, blue = cv2.split(scene)
    lightest = np.maximum(np.maximum(red, green), blue)
    darkest = np.minimum(np.minimum(red, green), blue)[lightest >= BLACK]
    mostly_dark = np.mean(lightest < _DIM) > 0.5
    return bool(darkest.size and np.mean(darkest < (_PALE if mostly_dark else BLACK)) > 0.9)


def is_grey_section(scene: Rgb) -> bool:
    """Return whether a whole scene is a stained section that has lost its colour.

    One channel of fluorescence is grey too, but most of it is nearly black.
    """
    middle, light = np.percentile(scene[..., 1], [50, 90])
    return bool(middle >= _PALE and light >= _LEAST_LIGHT and np.ptp(scene, axis=2).max() <= 4)


def is_pale(scene: Rgb) -> bool:
    """Return whether most of a colour image lets light through, as even a dense stain does."""
    return bool(np.median(scene.mean(axis=2)) > _LEAST_MEDIAN)


def is_lit(plane: Floats, may_be_photograph: bool) -> bool:
    """Return whether one channel looks like transmitted light.

    That is bright nearly everywhere, or never dark. Dense nuclei fill much of a fluorescence image
    too, but leave dark gaps. A grey photograph of dense tissue is as dark, but its darkest places
    are nuclei, which are not flat as gaps are.
    """
    low, median, high = np.percentile(plane, [1, 50, 100])
    if median - low > _BRIGHT_MIDDLE * (high - low):
        return True
    if median - low <= _NEVER_DARK_MIDDLE * (high - low):
        return False
    return bool(
        low > _NEVER_DARK * high
        or (may_be_photograph and low > _NEVER_BLACK * high and _has_dark_shapes(plane))
    )


def _has_dark_shapes(plane: Floats) -> bool:
    smooth = np.asarray(cv2.GaussianBlur(plane, (0, 0), 1.5), np.float32)
    relief = np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
    darkest = smooth <= np.percentile(smooth, _DARKEST_PERCENTILE)
    return bool(relief[darkest].mean() > _LEAST_RELIEF * relief.mean())
