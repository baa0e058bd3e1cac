"""Some pixels of a scene, as a network of any pixel size is shown them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Rgb
from pathotyper.geometry import Box


class View(NamedTuple):
    """The pixels of `box`, which lies within its scene, in the plane of that scene at `mpp`."""

    pixels: Rgb
    box: Box
    mpp: float

    def mirrored(self, box: Box) -> Rgb:
        """Return any box, mirrored at the edges of the view.

        White beyond the scene would make a network see a tissue edge there.
        """
        whole = Box.around([self.box, box])
        left, top, right, bottom = np.abs(np.subtract(whole, self.box)).tolist()
        padded = cv2.copyMakeBorder(self.pixels, top, bottom, left, right, cv2.BORDER_REFLECT)
        return np.asarray(padded, np.uint8)[box.slices_in(whole)]

    def rescaled(self, box: Box, mpp: float) -> Rgb:
        """Return any box of the plane at `mpp`. A pixel's value does not depend on the box."""
        step = mpp / self.mpp
        if step.is_integer():
            source = self.mirrored(Box(*(edge * int(step) for edge in box)))
            size = (box.width, box.height)
            return np.asarray(cv2.resize(source, size, interpolation=cv2.INTER_AREA), np.uint8)
        # Numba takes half a second to import, which the starter model has no need to pay.
        from pathotyper.slides.filtering import filtered, taps

        held = rescaled_box(self.box, self.mpp, mpp)
        across = taps(held.left, held.right, step, self.box.right)
        down = taps(held.top, held.bottom, step, self.box.bottom)
        source = self.mirrored(Box(across.start, down.start, across.stop, down.stop))
        return View(filtered(source, across, down), held, mpp).mirrored(box)


def rescaled_box(box: Box, from_mpp: float, to_mpp: float) -> Box:
    """Return the pixels of `to_mpp` that a box touches."""
    left, top, right, bottom = (round(edge * from_mpp / to_mpp, 6) for edge in box)
    return Box(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))
