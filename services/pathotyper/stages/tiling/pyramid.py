"""Whether a pyramid's overview shows the same places as its full-size pixels."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from pathotyper.core.arrays import Floats
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides import Scene
from pathotyper.stages.tiling.signs import VIEW_MPP

_SLACK_PX = 6
"""Of the view. Scanners stitch their levels apart, so they may differ by some micrometres."""
_PLACES, _FEWEST_PLACES = 7, 3
_LEAST_CONTRAST = 8
"""In 8-bit levels. An even area matches nothing."""
_LEAST_CORRELATION = 0.7


def check_pyramid(scene: Scene, overview_mpp: float, boxes: Iterable[Box]) -> None:
    """Raise `SlideRejected` if most of the first few boxes, in pixels of `VIEW_MPP`, disagree."""
    if not scene.has_pyramid:
        return
    agreed = list(islice(_agreements(scene, overview_mpp, boxes), _PLACES))
    if len(agreed) >= _FEWEST_PLACES and 2 * sum(agreed) < len(agreed):
        raise SlideRejected(
            "The slide's reduced levels do not match its full-size pixels, so tissue would be "
            "missed. Export it again, or save its full-size level alone."
        )


def _agreements(scene: Scene, overview_mpp: float, boxes: Iterable[Box]) -> Iterator[bool]:
    for box in boxes:
        coarse = _viewed(scene, box, overview_mpp)
        if coarse is None or coarse.std() < _LEAST_CONTRAST:
            continue
        around = box.grown(_SLACK_PX).clipped_to(scene.extent.box_at(VIEW_MPP))
        fine = _viewed(scene, around, min(scene.extent.pixel_size))
        if fine is not None:
            yield bool(
                cv2.matchTemplate(fine, coarse, cv2.TM_CCOEFF_NORMED).max() > _LEAST_CORRELATION
            )


def _viewed(scene: Scene, box: Box, mpp: float) -> Floats | None:
    """Return a box of the view as it looks when read at `mpp`, unless it is damaged."""
    pixels, unreadable = scene.read(Box(*(round(edge * VIEW_MPP / mpp) for edge in box)), mpp)
    if unreadable:
        return None
    green = cv2.resize(pixels[..., 1], (box.width, box.height), interpolation=cv2.INTER_AREA)
    # Blurred, since half a pixel's shift would spoil the match of the finest detail.
    return np.asarray(cv2.GaussianBlur(green.astype(np.float32), (0, 0), 1), np.float32)
