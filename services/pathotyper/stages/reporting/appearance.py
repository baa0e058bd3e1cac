"""A slide's stain and focus, for noticing drift between batches and scanners."""

from collections.abc import Iterator

import numpy as np

from pathotyper.analysis import Workspace
from pathotyper.analysis.focus import focus
from pathotyper.analysis.report import Appearance
from pathotyper.core.arrays import Bytes
from pathotyper.geometry import Block, Box
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.figures.pixels import ScenePixels

_REACH_PX = 192
_CELLS_PER_SAMPLE = 10_000
_MOST_SAMPLES = 16


def measure_appearance(workspace: Workspace, slide: int, census: SlideCensus) -> Appearance | None:
    haematoxylin, eosin = (
        np.concatenate([cells[stain] for cells in census.cells])
        for stain in ("haematoxylin", "eosin")
    )
    if np.isnan(eosin).all():
        return None
    samples = _samples(workspace, slide, census)
    return Appearance(
        haematoxylin=round(float(np.nanmean(haematoxylin, dtype=np.float64)), 4),
        eosin=round(float(np.nanmean(eosin, dtype=np.float64)), 4),
        focus=round(focus(samples, workspace.analysis.grid.mpp), 4),
    )


def _samples(workspace: Workspace, slide: int, census: SlideCensus) -> Iterator[Bytes]:
    """Squares around cells taken at even steps through the slide, so never bare glass."""
    total = sum(map(len, census.cells))
    count = min(1 + total // _CELLS_PER_SAMPLE, _MOST_SAMPLES)
    picks = (np.arange(count) * 2 + 1) * total // (2 * count)
    for scene, cells in enumerate(census.cells):
        chosen = cells[picks[(picks >= 0) & (picks < len(cells))]]
        picks -= len(cells)
        pixels = ScenePixels(workspace, slide, scene)
        for cell in chosen:
            block = Block(scene, int(cell["row"]), int(cell["column"]))
            x, y = (int(um / pixels.mpp) for um in cell["centre_um"])
            square = Box(x - _REACH_PX, y - _REACH_PX, x + _REACH_PX, y + _REACH_PX)
            yield pixels.around(block, square.clipped_to(workspace.frame(slide, block).core))
