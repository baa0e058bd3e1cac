"""What the network should say at each pixel of a labelled field, and how much that counts."""

from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.arrays import Floats, Ints, Rgb
from pathotyper.training.datasets import Field
from pathotyper.training.nuclei.network import OFFSET_UNIT_PX
from pathotyper.training.truth import FINE_TYPES, read_truth

MPP = 0.5
SHARP_MPP = 0.25

# The channels of a target.
FOREGROUND, HEAT, OFFSETS = slice(0, 1), slice(1, 2), slice(2, 4)
FOREGROUND_WEIGHT, HEAT_WEIGHT, OFFSET_WEIGHT = slice(4, 5), slice(5, 6), slice(6, 7)
TYPES = slice(7, 7 + len(FINE_TYPES))
"""The weight of each type that the pixel may have."""
CHANNELS = TYPES.stop

_USUAL_AREA_PX = 20 / SHARP_MPP**2


class Trust(NamedTuple):
    """How well a set labels each thing."""

    nuclei: float
    background: float
    centres: float


_TRUST = {
    "consep": Trust(1.0, 1.0, 1.0),
    "monuseg": Trust(1.0, 1.0, 1.0),
    "nuinsseg": Trust(0.7, 0.4, 0.7),  # faint nuclei are left out
    "conic": Trust(0.4, 0.4, 0.0),  # coarse masks, in which touching nuclei merge
    "nucls": Trust(0.0, 0.0, 0.0),  # boxes, which give only types
}


def sharp_image_and_target(field: Field) -> tuple[Rgb, Floats]:
    """The field at `SHARP_MPP`, and its (height, width, CHANNELS) target at `MPP`."""
    image, truth = field.image(), read_truth(field)
    instances = truth.instances
    if field.mpp == MPP:
        image = np.asarray(cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4))
        instances = instances.repeat(2, axis=0).repeat(2, axis=1)
    height, width = (side // 2 for side in instances.shape)
    instances = instances[: 2 * height, : 2 * width]

    trust = _TRUST[field.source]
    rows, columns = np.nonzero(instances)
    owner = instances[rows, columns] - 1
    area = np.bincount(owner, minlength=len(truth.types)).clip(min=1)
    heat, offsets_px = _centres(np.stack([columns, rows], axis=1), owner, area)
    # Scores count nuclei, not pixels, so a small nucleus's pixels weigh more.
    smallness = (_USUAL_AREA_PX / area).clip(0.15, 3.0)[owner]
    allowed = np.array([[name in types for name in FINE_TYPES] for types in truth.types])

    values = np.zeros((len(owner), CHANNELS), dtype=np.float32)
    values[:, FOREGROUND] = 1
    values[:, HEAT] = heat[:, None]
    values[:, OFFSETS] = offsets_px * SHARP_MPP / MPP / OFFSET_UNIT_PX
    values[:, FOREGROUND_WEIGHT] = trust.nuclei * np.sqrt(smallness).clip(min=1)[:, None]
    values[:, HEAT_WEIGHT] = values[:, OFFSET_WEIGHT] = trust.centres * np.sqrt(smallness)[:, None]
    values[:, TYPES] = allowed.reshape(-1, len(FINE_TYPES))[owner] * smallness[:, None]
    background = np.zeros(CHANNELS, dtype=np.float32)
    background[FOREGROUND_WEIGHT] = trust.background
    background[HEAT_WEIGHT] = trust.background * trust.centres

    # The mean of four sharp pixels keeps an outline's position within the coarser pixel.
    target = np.tile(background, (height, width, 1))
    np.add.at(target, (rows // 2, columns // 2), (values - background) / 4)
    return image[: 2 * height, : 2 * width], target


def _centres(xy: Ints, owner: Ints, area: Ints) -> tuple[Floats, Floats]:
    """For each pixel of a nucleus: a bell of that nucleus's own shape, and the way to its top."""

    def mean(values: Floats | Ints) -> Floats:
        return (np.bincount(owner, values, len(area)) / area)[owner]

    dx, dy = mean(xy[:, 0]) - xy[:, 0], mean(xy[:, 1]) - xy[:, 1]
    xx, yy, cross = mean(dx * dx) + 0.5, mean(dy * dy) + 0.5, mean(dx * dy)
    mahalanobis2 = (yy * dx * dx - 2 * cross * dx * dy + xx * dy * dy) / (xx * yy - cross**2)
    return np.exp(-0.6 * mahalanobis2), np.stack([dx, dy], axis=1)
