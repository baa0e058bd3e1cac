"""The teacher network's maps of a field, which the student learns beside the labels."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.training.networks.loop import half_precision
from pathotyper.training.nuclei.network import TYPE_STRIDE_PX, Teacher

_MARGIN_PX = 16
_SIDE_STEP_PX = 32  # few distinct shapes, since a GPU plans anew for each


@torch.no_grad()
def teacher_maps(teacher: Teacher, sharp_image: Tensor) -> Tensor:
    """Return the teacher's maps of a (3, h, w) image in [0, 1], averaged over eight symmetries."""
    height, width = (side // teacher.magnification for side in sharp_image.shape[1:])
    side = math.ceil((max(height, width) + 2 * _MARGIN_PX) / _SIDE_STEP_PX) * _SIDE_STEP_PX
    padding = (_MARGIN_PX, side - width - _MARGIN_PX, _MARGIN_PX, side - height - _MARGIN_PX)
    square = F.pad(sharp_image, [p * teacher.magnification for p in padding], value=1.0)
    symmetries = [(swap, axes) for swap in (False, True) for axes in ([], [1], [2], [1, 2])]
    views = torch.stack([(square.mT if swap else square).flip(axes) for swap, axes in symmetries])
    with half_precision():
        shapes, types, _ = teacher(views.contiguous(memory_format=torch.channels_last))
    chances = F.interpolate(types.float().softmax(1), scale_factor=TYPE_STRIDE_PX)
    maps = torch.cat([shapes[:, :2].float().sigmoid(), shapes[:, 2:].float(), chances], 1)
    restored = [_restored(m, *symmetry) for m, symmetry in zip(maps, symmetries, strict=True)]
    return F.pad(torch.stack(restored).mean(0), [-p for p in padding])


def _restored(maps: Tensor, swap: bool, flipped_axes: list[int]) -> Tensor:
    """Undo a symmetry. Channels 2 and 3 are a vector's x and y, and turn with the image."""
    maps = maps.flip(flipped_axes)
    for axis in flipped_axes:
        maps[2 if axis == 2 else 3] *= -1
    return torch.cat([maps[:2], maps[2:4].flip(0), maps[4:]]).mT if swap else maps
