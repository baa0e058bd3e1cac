"""The surest cells of one type, and a random sample of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.geometry import Block, Box
from pathotyper.stages.reporting.census import SlideContents
from pathotyper.stages.reporting.figures.pixels import ScenePixels, encode_jpeg

PORTRAIT_UM = 28

_SUREST, _RANDOM = 9, 18


class Portrait(NamedTuple):
    jpeg: bytes
    probability: float


class Gallery(NamedTuple):
    """Two rows of cells, each with the most probable first."""

    surest: list[Portrait]
    """All the cells, if they are few."""
    random: list[Portrait]


def choose_cells(probabilities: Floats) -> tuple[Ints, Ints]:
    """Return the indices of the surest cells and of a random sample, or of all if they are few."""
    ranked = np.argsort(-probabilities, kind="stable")
    if len(ranked) <= _SUREST + _RANDOM:
        return ranked, ranked[:0]
    drawn = np.random.default_rng(0).choice(len(ranked), _RANDOM, replace=False)
    return ranked[:_SUREST], ranked[np.sort(drawn)]


def draw_gallery(
    scenes: Sequence[ScenePixels], slides: Sequence[SlideContents], called: int
) -> Gallery:
    by_scene = [slides[pixels.slide].cells[pixels.scene] for pixels in scenes]
    by_scene = [cells[cells["called"] == called] for cells in by_scene]
    owners = np.repeat(np.arange(len(scenes)), [len(cells) for cells in by_scene])
    cells = np.concatenate(by_scene)
    chosen, portraits = choose_cells(cells["probability"]), {}
    # In the order of their blocks, so that no preview is decoded twice.
    for index in np.union1d(*chosen):
        pixels, cell = scenes[owners[index]], cells[index]
        x, y = (cell["centre_um"] / pixels.mpp).round().astype(int).tolist()
        box = Box(x, y, x, y).grown(round(PORTRAIT_UM / 2 / pixels.mpp))
        image = pixels.around(Block(pixels.scene, int(cell["row"]), int(cell["column"])), box)
        portraits[index] = Portrait(encode_jpeg(image, 92), float(cell["probability"]))
    return Gallery(*([portraits[index] for index in row] for row in chosen))
