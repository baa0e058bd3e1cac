"""Fields at full working resolution, with the outlines of their cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.analysis.cells import Nuclei, Types
from pathotyper.core.arrays import Floats
from pathotyper.geometry import Box
from pathotyper.stages.reporting.census import SlideContents
from pathotyper.stages.reporting.figures.marks import Canvas
from pathotyper.stages.reporting.figures.pixels import ScenePixels, encode_jpeg

_FIELD_UM = 160.0


class Closeup(NamedTuple):
    slide: int
    scene: int
    title: str
    centre_um: tuple[float, float]
    canvas: Canvas
    jpeg: bytes
    paths: dict[str, str]
    """The outlines of each cell type."""


class CloseupSite(NamedTuple):
    pixels: ScenePixels
    title: str
    centre_um: Floats


def draw_closeups(candidates: Iterable[CloseupSite]) -> list[Closeup]:
    """Draw the first four fields that overlap by half at most."""
    chosen: list[CloseupSite] = []
    for field in candidates:
        others = [other.centre_um for other in chosen if other.pixels is field.pixels]
        if all(np.abs(other - field.centre_um).max() >= _FIELD_UM / 2 for other in others):
            chosen.append(field)
    return [_draw(field) for field in chosen[:4]]


def fullest_fields(
    scenes: Sequence[ScenePixels],
    slides: Sequence[SlideContents],
    wanted: Mapping[str, Sequence[int]],
) -> Iterator[CloseupSite]:
    """Yield, for each title, the field with most cells of its types, if there are any."""
    for title, types in wanted.items():
        squares = []
        for pixels in scenes:
            cells = slides[pixels.slide].cells[pixels.scene]
            if len(centres_um := cells["centre_um"][np.isin(cells["called"], types)]):
                squares.append((*_fullest_square(centres_um), pixels))
        if squares:
            _, centre_um, pixels = max(squares, key=lambda square: square[0])
            yield CloseupSite(pixels, title, centre_um)


def _fullest_square(centres_um: Floats) -> tuple[int, Floats]:
    """The most points in a square of half a field's side, and their mean."""
    columns, rows = (centres_um // (_FIELD_UM / 2)).astype(np.int64).T
    squares = (rows << 32) + columns
    distinct, counts = np.unique(squares, return_counts=True)
    return int(counts.max()), centres_um[squares == distinct[counts.argmax()]].mean(axis=0)


def _draw(field: CloseupSite) -> Closeup:
    pixels, workspace = field.pixels, field.pixels.workspace
    side = round(_FIELD_UM / pixels.mpp)
    last = np.maximum(np.subtract(pixels.box[2:], side), 0)
    left, top = np.clip(field.centre_um / pixels.mpp - side / 2, 0, last).astype(int).tolist()
    box = Box(left, top, left + side, top + side).clipped_to(pixels.box)
    canvas, classes = Canvas(box, pixels.mpp), workspace.cell_types
    paths = dict.fromkeys(classes, "")
    for block in pixels.blocks_in(box):
        nuclei = workspace.load(Nuclei, pixels.slide, block)
        if not len(nuclei):
            continue
        called = workspace.load(Types, pixels.slide, block).called
        centres = nuclei.centres_um / pixels.mpp
        inside = ((centres >= box[:2]) & (centres < box[2:])).all(axis=1)
        outlines_um = nuclei.outlines_um.polygons()
        for index, name in enumerate(classes):
            paths[name] += canvas.path(outlines_um[inside & (called == index)])
    x_um, y_um = field.centre_um
    jpeg = encode_jpeg(pixels.read(box), 90)
    return Closeup(pixels.slide, pixels.scene, field.title, (x_um, y_um), canvas, jpeg, paths)
