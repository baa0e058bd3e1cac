"""How sharp an image is: the share of its squared gradient that is lost between two blurs.

A blurred image has little left to lose. Being a ratio, it ignores how strong the stain is. The
first blur removes noise, which would pass for sharpness.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from pathotyper.core.arrays import Floats, Rgb

_BLURS_UM = (0.5, 1.0)


def focus(images: Iterable[Rgb], mpp: float) -> float:
    """Return the sharpness of the images as a whole."""
    before = after = 0.0
    for image in images:
        finer, coarser = squared_gradients(image, mpp)
        before += float(finer.sum())
        after += float(coarser.sum())
    return 1 - after / before if before else 0.0


def squared_gradients(image: Rgb, mpp: float) -> list[Floats]:
    """Return green's squared gradient after each blur, without the last row and column."""
    green = cv2.extractChannel(image, 1).astype(np.float32)
    planes = (np.asarray(cv2.GaussianBlur(green, (0, 0), um / mpp)) for um in _BLURS_UM)
    return [(p[1:, :-1] - p[:-1, :-1]) ** 2 + (p[:-1, 1:] - p[:-1, :-1]) ** 2 for p in planes]
