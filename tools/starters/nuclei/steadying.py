"""Teaching a trained network to find the same nuclei whatever the stain's strength or the scan.

Augmentation alone leaves a bias: a weaker stain lowers each peak a little, and so loses cells.
Here the network sees each crop twice, once altered, and must say of both what it said of the first.
"""

import copy
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.core.arrays import Rgb
from pathotyper.slides import resample
from pathotyper.slides.stains import restained
from pathotyper.training.networks import colour
from pathotyper.training.networks.loop import Schedule, fit, training_device
from pathotyper.training.nuclei.examples import SHARPNESS, Example
from pathotyper.training.nuclei.network import TYPE_STRIDE_PX, Prediction, Student
from pathotyper.training.nuclei.warm_start import fold_norms

_PAIRS = 8
_CROP_PX, _OVERHANG_PX = 96, 8
_DOUBTFUL_HEAT = (0.15, 0.7)
"""Peaks that a small change could carry across the threshold."""


def steady(
    student: Student, examples: Sequence[Example], steps: int, course: str, checkpoint: Path
) -> None:
    """`examples` are in colour, and as sharp as their labels, which are not read."""
    fold_norms(student)
    first = copy.deepcopy(student).to(training_device())
    chances = np.array([example.chance for example in examples])

    def batch_loss() -> Tensor:
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        drawn = random.choice(len(examples), _PAIRS, p=chances / chances.sum())
        pairs = np.array([_pair(examples[index].image, random) for index in drawn])
        images = torch.tensor(pairs, device=training_device()).permute(1, 0, 4, 2, 3) / 255
        with torch.no_grad():
            wanted = first(images[0])
        plain, altered = student(images[0]), student(images[1])
        return (
            _distance(plain, wanted)
            + 0.7 * _distance(altered, wanted)
            + 120 * _drift(plain, altered, wanted)
            + 60 * _drift(plain, wanted, wanted)
        )

    schedule = Schedule(steps, learning_rate=7e-5, weight_decay=0, course=course)
    fit(student, batch_loss, schedule, checkpoint)


def _pair(image: Rgb, random: np.random.Generator) -> tuple[Rgb, Rgb]:
    """A crop, and the same with another strength of stain, focus or compression."""
    plain = altered = _crop(image, random)
    lot, is_coarse_scan = random.random(), random.random() < 0.5
    if lot < 0.6:
        altered = restained(plain, *np.exp(random.uniform((-0.45, -0.4), 0.35)))
    if random.random() < 0.15:
        altered = np.asarray(cv2.GaussianBlur(altered, (0, 0), random.uniform(0.6, 2) * SHARPNESS))
    if lot > 0.45 and not is_coarse_scan:
        altered = _compressed(altered, random)
    plain, altered = (resample(each, 1, SHARPNESS) for each in (plain, altered))
    return plain, _compressed(altered, random) if lot > 0.45 and is_coarse_scan else altered


def _crop(image: Rgb, random: np.random.Generator) -> Rgb:
    """Some are as another laboratory would show them, so that no skill at that is lost."""
    side, overhang = _CROP_PX * SHARPNESS, _OVERHANG_PX * SHARPNESS
    margins = [(overhang, overhang + max(side - length, 0)) for length in image.shape[:2]]
    padded = np.pad(image, [*margins, (0, 0)], constant_values=255)
    top, left = (random.integers(length - side + 1) for length in padded.shape[:2])
    crop = np.rot90(padded[top : top + side, left : left + side], int(random.integers(4)))
    crop = np.ascontiguousarray(crop[:: random.choice([-1, 1])])
    if random.random() < 0.6:
        return crop
    varied = colour.recolour(torch.tensor(crop).permute(2, 0, 1)[None] / 255)
    return np.ascontiguousarray((255 * varied[0]).round().byte().permute(1, 2, 0))


def _compressed(image: Rgb, random: np.random.Generator) -> Rgb:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 90))]
    jpeg = cv2.imencode(".jpg", image[..., ::-1], quality)[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))


def _distance(said: Prediction, wanted: Prediction) -> Tensor:
    """The activations count too, since the cell classifier reads them."""
    on_nuclei = wanted.shapes[:, :1].sigmoid()
    coarse = F.avg_pool2d(on_nuclei, TYPE_STRIDE_PX)
    chances = (said.shapes[:, :2].sigmoid() - wanted.shapes[:, :2].sigmoid()) ** 2
    return (
        10 * chances[:, 0].mean()
        + 80 * chances[:, 1].mean()
        + 20 * ((said.shapes[:, 2:] - wanted.shapes[:, 2:]) ** 2 * on_nuclei).mean()
        + 3 * ((said.types.softmax(1) - wanted.types.softmax(1)) ** 2 * coarse).sum(1).mean()
        + ((said.embedding - wanted.embedding) ** 2 * (coarse + 0.1)).mean()
    )


def _drift(one: Prediction, other: Prediction, wanted: Prediction) -> Tensor:
    """The square of how far a crop's doubtful peaks have moved, on average, from one to other."""
    heat = wanted.shapes[:, 1].sigmoid()
    low, high = _DOUBTFUL_HEAT
    peaks = (_summits(wanted) == heat) & (heat > low) & (heat < high)
    moved = ((_summits(one) - _summits(other)) * peaks).sum((1, 2)) / (peaks.sum((1, 2)) + 3)
    return (moved**2).mean()


def _summits(prediction: Prediction) -> Tensor:
    """The greatest heat at or beside each pixel."""
    return F.max_pool2d(prediction.shapes[:, 1].sigmoid(), 3, stride=1, padding=1)
