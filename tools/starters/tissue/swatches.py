"""Real images as squares of one size, held on the training device and drawn from at random."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.core.arrays import Bools, Bytes, Rgb
from pathotyper.stages.segmentation.blank import featureless
from pathotyper.training.tissue.shapes import RandomShapes
from tools.starters.tissue.network import FAT, GLASS, MPP, TISSUE
from tools.starters.tissue.sources import Tile

_SIDE_PX = 160
_GAP_PX = {TISSUE: 17, FAT: 29}
"""An empty space this wide is not labelled as its class: from within, it looks like glass."""


class Swatches:
    """All the images of one class. A large set is drawn from more often, but not in proportion."""

    def __init__(self, tiles: Sequence[Tile], kind: int, device: torch.device) -> None:
        cut = [(t.field.source, s) for t in tiles if t.kind == kind for s in _squares(t)]
        counts = Counter(source for source, _ in cut)
        self._weights = torch.tensor([counts[source] ** -0.7 for source, _ in cut], device=device)
        stacked = torch.from_numpy(np.stack([square for _, square in cut]))
        self._squares = stacked.permute(0, 3, 1, 2).contiguous().to(device)

    def draw(self, canvas: RandomShapes, zoom: float = 1.3) -> tuple[Tensor, Tensor]:
        """Turned and scaled crops in [0, 1], and where each surely shows the class."""
        chosen = self._squares[torch.multinomial(self._weights, canvas.count, replacement=True)]
        scale = canvas.log_uniform(1 / zoom, zoom) * canvas.side / _SIDE_PX
        angle = canvas.uniform(0, 2 * math.pi)
        cos, sin = scale * angle.cos(), scale * angle.sin()
        rows = [cos, -sin, canvas.uniform(-0.5, 0.5), sin, cos, canvas.uniform(-0.5, 0.5)]
        size = [canvas.count, 1, canvas.side, canvas.side]
        grid = F.affine_grid(torch.cat(rows, 1).view(-1, 2, 3), size, align_corners=False)
        crops = F.grid_sample(chosen / 255, grid, "bicubic", "reflection", align_corners=False)
        crops = crops.clamp(0, 1)
        return crops[:, :3], crops[:, 3:]


def _squares(tile: Tile) -> Iterator[Bytes]:
    """Squares that cover a tile, with a fourth channel that is 255 where its class is sure."""
    scale = tile.field.mpp / MPP
    image = cv2.resize(tile.field.image(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    pixels = np.asarray(image, np.uint8)
    if tile.kind != TISSUE:
        pixels = _on_white(pixels)
    sure = np.ones(pixels.shape[:2], bool) if tile.kind == GLASS else ~_gaps(pixels, tile.kind)
    layers = np.dstack([pixels, sure * np.uint8(255)])
    lacking = [(0, max(0, _SIDE_PX - side)) for side in layers.shape[:2]]
    layers = np.pad(layers, [*lacking, (0, 0)], mode="symmetric")
    tops, lefts = (
        np.linspace(0, side - _SIDE_PX, math.ceil(side / _SIDE_PX)).astype(int)
        for side in layers.shape[:2]
    )
    for top in tops:
        for left in lefts:
            yield layers[top : top + _SIDE_PX, left : left + _SIDE_PX]


def _on_white(pixels: Rgb) -> Rgb:
    """Divide out the glass's own colour, so that its shade is no sign of a class."""
    glass = cv2.blur(cv2.medianBlur(pixels, 41), (41, 41))
    return np.asarray(cv2.divide(pixels, glass, scale=255), np.uint8)


def _gaps(pixels: Rgb, kind: int) -> Bools:
    """Wide spaces with neither colour nor texture."""
    empty = featureless(pixels)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_GAP_PX[kind],) * 2)
    if kind == FAT:  # the rim of a fat cell is in sight of its wall
        return np.asarray(cv2.erode(empty.astype(np.uint8), disc), bool)
    return np.asarray(cv2.morphologyEx(empty.astype(np.uint8), cv2.MORPH_OPEN, disc), bool)
