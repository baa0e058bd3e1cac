"""H&E whose red and blue channels have changed places, as OpenCV's order leaves them."""

from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np

from pathotyper.core.arrays import Rgb

_PATCHES = 24
_MIN_TISSUE_DENSITY, _MIN_TISSUE_PX, _MIN_SLOPES = 0.1, 500, 3
_SWAPPED_SLOPE = -0.2
"""Public slides give about 0.5, and none under -0.05. A swap changes the sign."""


def is_swapped(patches: Iterable[Rgb]) -> bool:
    """Return whether red and blue have changed places, which leaves eosin's hue as it is.

    Of two places that absorb green alike, the darker holds more haematoxylin, which absorbs more
    red than blue. Hues alone would not tell, since scanners differ by more than the swap does.
    """
    slopes = []
    for patch in islice(patches, _PATCHES):
        # JPEG keeps fine detail of brightness but not of colour, which would bias the slope.
        densities = cv2.GaussianBlur(-np.log((patch + 1.0) / 256), (0, 0), 2)
        red, green, blue = densities.reshape(-1, 3).T
        tissue = green > np.percentile(green, 1) + _MIN_TISSUE_DENSITY
        if tissue.sum() >= _MIN_TISSUE_PX:
            known = np.column_stack([red + blue, green, np.ones_like(green)])
            slopes.append(np.linalg.lstsq(known[tissue], (red - blue)[tissue])[0][0])
    return bool(len(slopes) >= _MIN_SLOPES and np.median(slopes) < _SWAPPED_SLOPE)
