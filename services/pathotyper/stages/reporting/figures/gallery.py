"""A fair sample of the cells of one type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Ints
from pathotyper.geometry import Block, Box
from pathotyper.stages.reporting.census import SlideContents
from pathotyper.stages.reporting.figures.pixels import ScenePixels, encode_jpeg

PORTRAIT_UM = 28

_DRAWS = 12
_CELLS_PER_DRAW = 3


class Portrait(NamedTuple):
    jpeg: bytes
    probability: float


def sample_cells(blocks: Ints) -> Ints:
    """Indices of up to 36 cells, given each one's block in ascending order.

    Decoding a preview is slow, so blocks are drawn first, in proportion to their cells, and then
    a few cells from each. That gives every cell nearly the same chance.
    """
    if len(blocks) <= _DRAWS * _CELLS_PER_DRAW:
        return np.arange(len(blocks))
    rng = np.random.default_rng(0)
    drawn = blocks[((np.arange(_DRAWS) + 0.5) * len(blocks) / _DRAWS).astype(int)]
    samples = [
        rng.permutation(np.flatnonzero(blocks == block))[: times * _CELLS_PER_DRAW]
        for block, times in zip(*np.unique(drawn, return_counts=True), strict=True)
    ]
    return np.concatenate(samples)


def draw_gallery(
    scenes: Sequence[ScenePixels], slides: Sequence[SlideContents], called: int
) -> list[Portrait]:
    """The sample, the most probable first."""
    by_scene = [slides[pixels.slide].cells[pixels.scene] for pixels in scenes]
    by_scene = [cells[cells["called"] == called] for cells in by_scene]
    owners = np.repeat(np.arange(len(scenes)), [len(cells) for cells in by_scene])
    cells = np.concatenate(by_scene)
    addresses = np.column_stack([owners, cells["row"], cells["column"]])
    blocks = np.diff(addresses, axis=0, prepend=-1).any(axis=1).cumsum()

    portraits = []
    for index in sample_cells(blocks):
        pixels, cell = scenes[owners[index]], cells[index]
        x, y = (cell["centre_um"] / pixels.mpp).round().astype(int).tolist()
        box = Box(x, y, x, y).grown(round(PORTRAIT_UM / 2 / pixels.mpp))
        image = pixels.around(Block(pixels.scene, int(cell["row"]), int(cell["column"])), box)
        portraits.append(Portrait(encode_jpeg(image, 92), float(cell["probability"])))
    return sorted(portraits, key=lambda portrait: -portrait.probability)
