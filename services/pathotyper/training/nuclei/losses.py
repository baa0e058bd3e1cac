"""How far a prediction is from the labels, and from the teacher."""

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.training.nuclei import targets
from pathotyper.training.nuclei.network import TYPE_STRIDE_PX, Prediction

TAUGHT_TYPES = slice(4, None)
"""A teacher's maps have a target's first four channels, then the probability of each type."""

# The exponent of the generalised cross-entropy (Zhang and Sabuncu, 2018), which bounds what one
# wrong label can cost.
_TOLERANCE = 0.3
_TYPE_WEIGHT = 0.5


def label_loss(prediction: Prediction, target: Tensor, beyond: Tensor) -> Tensor:
    """Return the loss of a prediction against the labels' targets.

    `beyond` marks the white around a field, which is background whatever the set.
    """
    shapes = _shape_loss(
        prediction.shapes,
        target,
        target[:, targets.FOREGROUND_WEIGHT] + 0.2 * beyond,
        target[:, targets.HEAT_WEIGHT] + 0.2 * beyond,
        target[:, targets.OFFSET_WEIGHT],
    )
    weight = target[:, targets.TYPES].amax(1, keepdim=True)
    allowed = target[:, targets.TYPES] / weight.clamp(min=1e-6)
    chances = F.interpolate(prediction.types.softmax(1), scale_factor=TYPE_STRIDE_PX)
    right = (chances * allowed).sum(1, keepdim=True).clamp(min=1e-5)
    return shapes + _TYPE_WEIGHT * _mean((1 - right**_TOLERANCE) / _TOLERANCE, weight)


def distillation_loss(prediction: Prediction, from_teacher: Tensor) -> Tensor:
    on_nuclei = from_teacher[:, targets.FOREGROUND]
    everywhere = torch.ones_like(on_nuclei)
    shapes = _shape_loss(prediction.shapes, from_teacher, everywhere, everywhere, on_nuclei)
    taught = F.avg_pool2d(from_teacher[:, TAUGHT_TYPES] * on_nuclei, TYPE_STRIDE_PX)
    types = -(taught * prediction.types.log_softmax(1)).sum() / taught.sum().clamp(min=1)
    return shapes + _TYPE_WEIGHT * types


def _shape_loss(
    shapes: Tensor,
    target: Tensor,
    foreground_weight: Tensor,
    heat_weight: Tensor,
    offset_weight: Tensor,
) -> Tensor:
    logits, wanted = shapes[:, :2], target[:, :2].clamp(0, 1)
    entropy = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    found, truth = logits[:, :1].sigmoid(), wanted[:, :1]
    dice = _mean((found - truth) ** 2, foreground_weight) / _mean(
        found**2 + truth**2 + 1e-3, foreground_weight
    ).clamp(min=1e-3)
    miss = ((shapes[:, 2:] - target[:, targets.OFFSETS]) ** 2).sum(1, keepdim=True)
    return (
        _mean(entropy[:, :1], foreground_weight)
        + dice
        + 4 * _mean(entropy[:, 1:], heat_weight)
        + 1.5 * _mean(torch.sqrt(miss + 1e-3), offset_weight)
    )


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
