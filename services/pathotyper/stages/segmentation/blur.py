"""Finding the places that a scanner left out of focus.

Blur too mild for the tissue model to see already hides most lymphocytes from the classifier.
"""

import cv2
import numpy as np

from pathotyper.analysis.analysis import HALO_PX
from pathotyper.analysis.focus import squared_gradients
from pathotyper.core.arrays import Bools
from pathotyper.geometry import Box
from pathotyper.stages.segmentation.classes import element_px
from pathotyper.stages.segmentation.views import View

_REACH_UM = 20.0
"""Around an element, or as much as the least halo holds."""
_FLAT = 0.1
"""A squared gradient, in 8-bit levels. Where there is less, there was nothing to blur."""


def out_of_focus(view: View, box: Box, min_focus: float) -> Bools:
    """Return a mask of the elements under a box of `view` whose surroundings are too soft."""
    step_px = element_px(view.mpp)
    step_um, side = step_px * view.mpp, max(step_px // 2, 1)  # half the pixels show blur as well
    reach = min(int(_REACH_UM / step_um), HALO_PX // step_px - 1)
    elements = box.coarsened(step_px)
    around = elements.grown(reach + 1)  # one more, for the blurs
    left, top, right, bottom = (edge * side for edge in around)
    mpp = step_um / side
    pixels = view.rescaled(Box(left, top, right + 1, bottom + 1), mpp)
    before, after = (
        cv2.resize(squares, (around.width, around.height), interpolation=cv2.INTER_AREA)
        for squares in squared_gradients(pixels, mpp)
    )
    excess = after - (1 - min_focus) * (before + _FLAT)
    # A sharp edge just outside one window looks soft to it, since only the wider blur reaches in.
    wider, narrower = (cv2.blur(excess, (n, n)) > 0 for n in (2 * reach + 1, 2 * reach - 1))
    return np.asarray(wider & narrower)[elements.slices_in(around)]
