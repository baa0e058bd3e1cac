"""What the network should say at each pixel of a labelled field, and how much that counts."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from pathotyper.core.arrays import Floats, Ints
from pathotyper.training.nuclei.examples import SHARPNESS, Example
from pathotyper.training.nuclei.network import OFFSET_UNIT_PX

# The channels of a target.
FOREGROUND, HEAT, OFFSETS = slice(0, 1), slice(1, 2), slice(2, 4)
FOREGROUND_WEIGHT, HEAT_WEIGHT, OFFSET_WEIGHT = slice(4, 5), slice(5, 6), slice(6, 7)
TYPES = slice(7, None)
"""The weight of each type that the pixel may have."""

_WEIGHTS = slice(FOREGROUND_WEIGHT.start, TYPES.start)
_BORDER_SIGMA_PX = 2.5
_BORDER_REACH_PX = 8


class Weighting(NamedTuple):
    usual_area_px: float
    """Scores count nuclei, not pixels, so the pixels of one smaller than this weigh more."""
    borders: float
    """The extra weight of a pixel where two cells touch."""


def target(example: Example, weighting: Weighting) -> Floats:
    """Return an example's target maps, as (height, width, channels) at the model's pixel size."""
    instances, trust = example.instances, example.trust
    rows, columns = np.nonzero(instances)
    owner = instances[rows, columns].astype(np.intp) - 1
    area = np.bincount(owner, minlength=len(example.types)).clip(min=1)
    heat, offsets_px = _centres(np.stack([columns, rows], axis=1), owner, area)
    smallness = (weighting.usual_area_px * SHARPNESS**2 / area).clip(0.15, 3.0)[owner]

    values = np.zeros((len(owner), TYPES.start + example.types.shape[1]), dtype=np.float32)
    values[:, FOREGROUND] = 1
    values[:, HEAT] = heat[:, None]
    values[:, OFFSETS] = offsets_px / SHARPNESS / OFFSET_UNIT_PX
    values[:, FOREGROUND_WEIGHT] = trust.nuclei * np.sqrt(smallness).clip(min=1)[:, None]
    values[:, HEAT_WEIGHT] = values[:, OFFSET_WEIGHT] = trust.centres * np.sqrt(smallness)[:, None]
    values[:, TYPES] = example.types[owner] * smallness[:, None]

    # The mean of the sharp pixels keeps an outline's position within the coarser pixel.
    width, height = example.size_px
    pixel = rows // SHARPNESS * width + columns // SHARPNESS
    maps = np.empty((height, width, values.shape[1]), dtype=np.float32)
    for channel, value in enumerate(values.T):
        sums = np.bincount(pixel, value, height * width)
        maps[..., channel] = sums.reshape(height, width) / SHARPNESS**2
    background = trust.background * (1 - maps[..., FOREGROUND])
    if example.complete is not None:
        background *= example.complete[..., None]
    maps[..., FOREGROUND_WEIGHT] += background
    maps[..., HEAT_WEIGHT] += background * trust.centres
    if weighting.borders:
        nearness = border_nearness(instances[::SHARPNESS, ::SHARPNESS])
        maps[..., _WEIGHTS] *= 1 + weighting.borders * nearness[..., None]
    return maps


def border_nearness(instances: Ints) -> Floats:
    """Return a map that is near 1 between touching cells, and 0 away from them.

    It is a bell of the summed distances to the two nearest cells, as in U-Net's weight map
    (Ronneberger et al., 2015).
    """
    nearest, second = np.full((2, *instances.shape), np.inf, dtype=np.float32)
    for label, box in enumerate(ndimage.find_objects(instances), 1):
        if box is None:
            continue
        near = tuple(
            slice(max(s.start - _BORDER_REACH_PX, 0), s.stop + _BORDER_REACH_PX) for s in box
        )
        outside = (instances[near] != label).astype(np.uint8)
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        second[near] = np.minimum(second[near], np.maximum(nearest[near], distance))
        nearest[near] = np.minimum(nearest[near], distance)
    return np.asarray(np.exp(-0.5 * ((nearest + second) / _BORDER_SIGMA_PX) ** 2))


def _centres(xy: Ints, owner: Ints, area: Ints) -> tuple[Floats, Floats]:
    """For each pixel of a nucleus: a bell of that nucleus's own shape, and the way to its top."""

    def mean(values: Floats | Ints) -> Floats:
        return (np.bincount(owner, values, len(area)) / area)[owner]

    dx, dy = mean(xy[:, 0]) - xy[:, 0], mean(xy[:, 1]) - xy[:, 1]
    xx, yy, cross = mean(dx * dx) + 0.5, mean(dy * dy) + 0.5, mean(dx * dy)
    mahalanobis2 = (yy * dx * dx - 2 * cross * dx * dy + xx * dy * dy) / (xx * yy - cross**2)
    return np.exp(-0.6 * mahalanobis2), np.stack([dx, dy], axis=1)
