"""Cultured cells' nuclei, packed as closely as they lie in tissue."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from pathotyper.core.arrays import Bools, Floats, Ints

_SIDE_PX = 384
_TRIES_PER_PLACE = 6


class Cutout(NamedTuple):
    glow: Floats
    """Relative to the nucleus's own median."""
    mask: Bools


def cutouts(image: Floats, instances: Ints) -> list[Cutout]:
    """The nuclei of a grey image that its edge does not cut."""
    image = image - np.percentile(image, 1)
    cut = np.unique(np.concatenate([instances[[0, -1]].ravel(), instances[:, [0, -1]].ravel()]))
    found = []
    for label, box in enumerate(ndimage.find_objects(instances), 1):
        if box is not None and label not in cut and (mask := instances[box] == label).sum() > 60:
            found.append(Cutout(image[box] / max(float(np.median(image[box][mask])), 1), mask))
    return found


def crowd(
    nuclei: Sequence[Cutout], diameter_px: float, random: np.random.Generator
) -> tuple[Floats, Ints]:
    """A grey image of nuclei of about this size, squeezed against each other, and its labels."""
    image = np.zeros((_SIDE_PX, _SIDE_PX), dtype=np.float32)
    instances = np.zeros(image.shape, dtype=np.int32)
    squeeze, variety = random.uniform(0.08, 0.3), random.uniform(0.1, 0.4)
    count = 0
    for _ in range(int(2 * (_SIDE_PX / diameter_px) ** 2)):
        size_px = diameter_px * random.lognormal(0, 0.18)
        glow, mask = _resized(nuclei[int(random.integers(len(nuclei)))], size_px, random)
        for top, left in random.integers(
            _SIDE_PX - np.array(mask.shape), size=(_TRIES_PER_PLACE, 2)
        ):
            place = np.s_[top : top + mask.shape[0], left : left + mask.shape[1]]
            free = mask & (instances[place] == 0)
            if free.sum() > (1 - squeeze) * mask.sum():
                count += 1
                instances[place][free] = count
                shown = glow * mask * random.lognormal(0, variety)
                image[place] = np.where(free, shown, image[place] + 0.25 * shown)
                break
    sharp = cv2.GaussianBlur(image, (0, 0), random.uniform(0.7, 2.0))
    scattered = cv2.GaussianBlur(image, (0, 0), diameter_px / 3)
    return np.asarray(sharp + random.uniform(0.1, 0.9) * scattered), instances


def _resized(nucleus: Cutout, diameter_px: float, random: np.random.Generator) -> Cutout:
    planes = np.rot90(np.dstack(nucleus).astype(np.float32), int(random.integers(4)))
    scale = diameter_px / (2 * np.sqrt(nucleus.mask.sum() / np.pi))
    stretch = random.lognormal(0, 0.1)
    resized = np.asarray(cv2.resize(planes, None, fx=scale * stretch, fy=scale / stretch), float)
    return Cutout(resized[..., 0], resized[..., 1] > 0.5)
