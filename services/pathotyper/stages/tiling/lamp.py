"""Making up for a dim lamp, under which the nucleus model misses cells."""

import cv2
import numpy as np

from pathotyper.core.arrays import Rgb

_USUAL_GLASS = 243
_DIM_GLASS = (100, 215)
_UNSCANNED = 250
_MAX_RIPPLE, _MAX_TINT = 6, 12
"""In 8-bit levels. Even the palest eosin has more colour than this."""
_LEAST_GLASS_SHARE = 0.02


def lamp_gain(overview: Rgb) -> float:
    """Return the factor that makes dim glass as bright as usual, or 1 if none is in sight."""
    green = overview[..., 1]
    if not (scanned := green < _UNSCANNED).any():
        return 1
    ripple = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    palest = scanned & (green >= 0.93 * np.percentile(green[scanned], 99))
    even = overview[palest & (ripple <= _MAX_RIPPLE)]
    glass = even[np.ptp(even, axis=1) <= _MAX_TINT, 1]
    if len(glass) < _LEAST_GLASS_SHARE * scanned.sum():
        return 1
    level = float(np.median(glass))
    return round(_USUAL_GLASS / level, 3) if _DIM_GLASS[0] <= level < _DIM_GLASS[1] else 1


def brightened(pixels: Rgb, gain: float) -> Rgb:
    return pixels if gain == 1 else np.asarray(cv2.convertScaleAbs(pixels, alpha=gain), np.uint8)
