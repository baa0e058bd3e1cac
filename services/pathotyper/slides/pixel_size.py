"""The one place that decides how large a slide's pixels are."""

import math

from pathotyper.errors import NoPixelSize, SlideRejected
from pathotyper.geometry import PixelSize

FINEST_MPP = 0.02
COARSEST_MPP = 40.0
"""Admits a slide's overview levels, but not the 72 to 600 dpi that image editors write."""
MAX_ANISOTROPY = 2.0

UM_PER_UNIT = {
    "pm": 1e-6,
    "å": 1e-4,
    "nm": 1e-3,
    "µm": 1.0,  # the micro sign
    "\u03bcm": 1.0,  # the Greek letter
    "\\u00b5m": 1.0,  # ImageJ writes the escape itself
    "um": 1.0,
    "micron": 1.0,
    "micrometer": 1.0,
    "micrometre": 1.0,
    "nanometer": 1e-3,
    "nanometre": 1e-3,
    "millimeter": 1e3,
    "mm": 1e3,
    "cm": 1e4,
    "inch": 25_400.0,
    "in": 25_400.0,
    "m": 1e6,
}

_REMEDY = "Pass --mpp with the value from the scanner's software. A guess gives a wrong result."


def stated_size(x: object, y: object, x_unit: str = "um", y_unit: str = "") -> PixelSize | None:
    """Return a header's pixel size in µm, or None if a number is missing or a unit is unknown.

    >>> stated_size("250", 500, "nm")
    PixelSize(x_um=0.25, y_um=0.5)
    """
    try:
        x_um = float(str(x)) * UM_PER_UNIT[x_unit.lower().removesuffix("s")]
        y_um = float(str(y)) * UM_PER_UNIT[(y_unit or x_unit).lower().removesuffix("s")]
    except (KeyError, ValueError):
        return None
    return PixelSize(x_um, y_um) if 0 < x_um < math.inf and 0 < y_um < math.inf else None


def is_plausible(size: PixelSize | None) -> bool:
    return (
        size is not None
        and FINEST_MPP <= min(size) <= max(size) <= COARSEST_MPP
        and max(size) <= MAX_ANISOTROPY * min(size)
    )


def check_mpp(mpp: float) -> float:
    """Return a user's pixel size, or refuse one that no microscope could have."""
    if not FINEST_MPP <= mpp <= COARSEST_MPP:
        raise SlideRejected(
            f"--mpp must be from {FINEST_MPP:g} to {COARSEST_MPP:g} µm per pixel, not {mpp:g}."
        )
    return mpp


def decide_pixel_size(stated: PixelSize | None, user_mpp: float | None) -> PixelSize:
    """Return the user's pixel size, else the file's.

    It never guesses, not even from the magnification.
    """
    if user_mpp is not None:
        return PixelSize(check_mpp(user_mpp), user_mpp)
    if stated is None:
        raise NoPixelSize(f"The slide states no pixel size. {_REMEDY}")
    if not is_plausible(stated):
        sides = " × ".join(dict.fromkeys(f"{side:.4g}" for side in stated))
        raise NoPixelSize(f"The slide states an implausible pixel size, {sides} µm. {_REMEDY}")
    return stated
