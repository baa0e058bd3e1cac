"""Random crops of the training fields, cut on the training device."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

CROP_PX = 128

_ATLAS_WIDTH_PX = 4096
_OVERHANG_PX = 20  # so that the network also learns nuclei that an image's edge cuts
_SQUEEZE = 0.08


class CropPlacement(NamedTuple):
    """Where a batch of crops lies. Lengths are in pixels of the targets."""

    corners: Tensor
    """(n, 2) of each crop's field in the atlas."""
    sizes: Tensor
    centres: Tensor
    """(n, 2) within the field."""
    axes: Tensor
    """(n, 2, 2) from a step in the crop to a step in the field."""


class Atlas:
    """Maps of many fields side by side in one tensor, so that one call cuts a whole batch."""

    def __init__(
        self, sampler: "Sampler", maps: Iterable[Tensor], channels: int, magnification: int = 1
    ) -> None:
        """`maps` are (channels, h, w), one for each field, and are held only one at a time."""
        self._magnification = magnification
        self._extent = (sampler.corners + sampler.sizes).amax(0)
        width, height = (self._extent.long() * magnification).tolist()
        self._sheet = torch.zeros(1, channels, height, width, device=self._extent.device)
        corners = (sampler.corners.long() * magnification).tolist()
        for (x, y), piece in zip(corners, maps, strict=True):
            self._sheet[0, :, y : y + piece.shape[1], x : x + piece.shape[2]] = piece

    def cut(self, placement: CropPlacement) -> tuple[Tensor, Tensor]:
        """Return the crops, and an (n, 1, side, side) mask of their pixels inside the field."""
        side = CROP_PX * self._magnification
        steps = (torch.arange(side, device=self._sheet.device) + 0.5) / self._magnification
        steps -= CROP_PX / 2
        across, down = placement.axes[:, None, None].unbind(-1)
        xy = placement.centres[:, None, None] + across * steps[:, None]
        xy = xy + down * steps[:, None, None]
        sizes, margin = placement.sizes[:, None, None], 0.5 / self._magnification
        inside = ((xy >= 0) & (xy <= sizes)).all(-1)[:, None]
        xy = torch.minimum(xy.clamp(min=margin), sizes - margin) + placement.corners[:, None, None]
        grid = (xy * (2 / self._extent) - 1).reshape(1, -1, side, 2)
        crops = F.grid_sample(self._sheet, grid, align_corners=False)
        return crops.reshape(-1, len(xy), side, side).transpose(0, 1), inside


class Sampler:
    """Lays the fields out for an atlas, and draws placements."""

    def __init__(
        self,
        sizes: Sequence[tuple[int, int]],
        chances: Sequence[float],
        zoom: float,
        device: torch.device,
    ) -> None:
        """`zoom` is the logarithm of the most that a crop is enlarged or reduced."""
        self.corners = torch.tensor(_shelved(sizes), dtype=torch.float32, device=device)
        self.sizes = torch.tensor(sizes, dtype=torch.float32, device=device)
        self._cumulative = torch.tensor(chances, device=device).cumsum(0)
        self._zoom = zoom

    def draw(self, count: int) -> CropPlacement:
        def uniform(*shape: int) -> Tensor:
            return 2 * torch.rand(count, *shape, device=self.corners.device) - 1

        lots = (uniform() + 1) / 2 * self._cumulative[-1]
        chosen = torch.searchsorted(self._cumulative[:-1], lots)
        sizes = self.sizes[chosen]
        centres = sizes / 2 + uniform(2) * ((sizes - CROP_PX).clamp(min=0) / 2 + _OVERHANG_PX)
        angle = math.pi * uniform()
        quarter_turns = torch.round(angle / (math.pi / 2)) * (math.pi / 2)
        angle = torch.where(uniform() < 0, angle, quarter_turns)
        turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
        scales = torch.exp(self._zoom * uniform(1) + _SQUEEZE * uniform(2))
        scales = torch.where(uniform(2) < 0, -scales, scales)
        return CropPlacement(self.corners[chosen], sizes, centres, turn * scales[:, None, :])


def _shelved(sizes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Corners that pack rectangles of these (width, height) into rows, tallest first."""
    corners = [(0, 0)] * len(sizes)
    x = y = shelf_height = 0
    for index in sorted(range(len(sizes)), key=lambda i: -sizes[i][1]):
        width, height = sizes[index]
        if x + width > _ATLAS_WIDTH_PX:
            x, y, shelf_height = 0, y + shelf_height, 0
        corners[index] = (x, y)
        x, shelf_height = x + width, max(shelf_height, height)
    return corners
