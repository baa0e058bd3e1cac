"""Focal planes that a file lists as if they were scans of different areas."""

from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np

from pathotyper.core.arrays import Floats
from pathotyper.geometry import Box
from pathotyper.slides.scene import Scene

_FIELD_PX = 256
_DRIFT_PX = 16
"""A stage does not return to quite the same place for each plane."""
_FIELDS, _MAX_TRIED = 5, 400
_LEAST_DETAIL = 2.0
"""In 8-bit levels. Glass has less."""
_LEAST_CORRELATION = 0.5
"""Blur leaves nuclei in their places. The next section of a block has other nuclei."""


def sharpest_planes(scenes: Sequence[Scene]) -> list[Scene]:
    """Return the scenes, with only the sharpest of each run that shows the same cells."""
    stacks: list[list[Scene]] = []
    for scene in scenes:
        if stacks and _show_same_cells(stacks[-1][-1], scene):
            stacks[-1].append(scene)
        else:
            stacks.append([scene])
    return [_sharpest(stack) if len(stack) > 1 else stack[0] for stack in stacks]


def _show_same_cells(one: Scene, other: Scene) -> bool:
    if one.extent != other.extent or not (one.brightfield and other.brightfield):
        return False
    correlations = [
        cv2.matchTemplate(
            _detail(other, box.grown(_DRIFT_PX)), _detail(one, box), cv2.TM_CCORR_NORMED
        ).max()
        for box in _fields(one)
    ]
    return bool(correlations and np.median(correlations) > _LEAST_CORRELATION)


def _sharpest(stack: Sequence[Scene]) -> Scene:
    boxes = _fields(stack[len(stack) // 2])
    return max(stack, key=lambda plane: sum(_detail(plane, box).var() for box in boxes))


def _fields(scene: Scene) -> list[Box]:
    """Return a few scattered boxes that hold tissue."""
    tried = islice(_scattered(scene.extent.box_at(scene.extent.pixel_size.mpp)), _MAX_TRIED)
    return list(islice((b for b in tried if _detail(scene, b).std() > _LEAST_DETAIL), _FIELDS))


def _scattered(whole: Box) -> Iterator[Box]:
    random = np.random.default_rng(0)
    while True:
        left, top = (int(random.integers(max(1, side - _FIELD_PX))) for side in whole[2:])
        yield Box(left, top, left + _FIELD_PX, top + _FIELD_PX).clipped_to(whole)


def _detail(scene: Scene, box: Box) -> Floats:
    """Return the shapes in a box that are about as large as nuclei."""
    green = scene.glance(box, scene.extent.pixel_size.mpp).pixels[..., 1].astype(np.float32)
    return np.asarray(cv2.GaussianBlur(green, (0, 0), 2) - cv2.blur(green, (25, 25)), np.float32)
