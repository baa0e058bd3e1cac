"""From patches to a training batch, and the loss on it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.training.networks import colour
from pathotyper.training.tissue.shapes import RandomShapes, ramp

_GLASS_SHARE = 0.15


class Augmentation(NamedTuple):
    turned: bool
    """Whether patches are turned and mirrored."""
    recoloured: float
    """The share that get another thickness, stain, light, focus and compression."""
    zoom: float
    """The most that a patch is enlarged or reduced."""
    spliced: float
    """The share that have part of another laid over them, which makes new borders."""


AUGMENTATIONS = {
    "none": Augmentation(False, 0.0, 1.0, 0.0),
    "low": Augmentation(True, 0.25, 1.0, 0.0),
    "medium": Augmentation(True, 0.5, 1.15, 0.15),
    "high": Augmentation(True, 0.9, 1.3, 0.3),
}


class TrainingBatch(NamedTuple):
    pixels: Tensor
    """(n, 3, h, w) in [0, 1]."""
    shares: Tensor
    """(n, classes, h, w): 1 for a pixel's class, and all 0 where it is not annotated."""

    def overlaid(self, other: "TrainingBatch", where: Tensor) -> "TrainingBatch":
        return TrainingBatch(*(torch.lerp(a, b, where) for a, b in zip(self, other, strict=True)))


def make_batch(
    patches: Tensor, class_count: int, background: int | None, augmentation: Augmentation
) -> TrainingBatch:
    """Make an augmented training batch from patches.

    `patches` are (n, h, w, 4) bytes: RGB, and the class. Drawn glass is laid over some as
    `background`, since few people annotate it.
    """
    layers = patches.permute(0, 3, 1, 2)
    classes = torch.arange(class_count, device=patches.device).view(-1, 1, 1)
    batch = TrainingBatch(layers[:, :3] / 255, (layers[:, 3:] == classes).float())
    canvas = RandomShapes(len(patches), patches.shape[1], patches.device)
    varied = colour.augment(batch.pixels)
    batch = batch._replace(
        pixels=torch.lerp(batch.pixels, varied, canvas.chance(augmentation.recoloured))
    )
    others = TrainingBatch(*(part.roll(1, 0) for part in batch))
    batch = batch.overlaid(others, canvas.chance(augmentation.spliced) * canvas.outline())
    if background is None:
        return batch
    glass = TrainingBatch(_glass(canvas), (classes == background).float())
    where = torch.maximum(ramp(canvas.across_curve()), canvas.chance(0.3))
    return batch.overlaid(glass, canvas.chance(_GLASS_SHARE) * where)


def dice_and_cross_entropy(scores: Tensor, shares: Tensor) -> Tensor:
    """Return the mean of the Dice loss and the cross-entropy, over the annotated pixels.

    `scores` may be coarser than `shares`.
    """
    shares = F.avg_pool2d(shares, shares.shape[-1] // scores.shape[-1])
    known = shares.sum(1, keepdim=True)
    cross_entropy = -(shares * scores.log_softmax(1)).sum() / known.sum().clamp(min=1)
    chances, over_pixels = scores.softmax(1), (0, 2, 3)
    both, either = (chances * shares).sum(over_pixels), (chances * known + shares).sum(over_pixels)
    present = shares.sum(over_pixels) > 0
    dice = (present * (1 - 2 * both / either.clamp(min=1))).sum() / present.sum().clamp(min=1)
    return (cross_entropy + dice) / 2


def _glass(canvas: RandomShapes) -> Tensor:
    """Evenly lit, with noise, and on some of it dust or a green, blue or black pen's stroke."""
    light = (1.01 - 0.25 * canvas.uniform(0, 1) ** 2) * (1 - 0.06 * canvas.uniform(0, 1, 3) ** 2)
    dust = ramp((canvas.waves(canvas.side // 4) - canvas.uniform(2.2, 3.5)) * 3)
    density = dust * canvas.log_uniform(0.1, 1.5)
    pen = canvas.chance(0.2) * canvas.stroke(canvas.log_uniform(20, 200), canvas.uniform(1, 10))
    ink = canvas.uniform(0.2, 1, 3) * canvas.uniform(1, 3)
    ink[:, 0] = 1.2 * ink.amax(1)  # no stain absorbs red the most
    glass = (light * torch.exp(-density - pen * ink)).clamp(max=1)
    return colour.refocus(glass, 0.6)
