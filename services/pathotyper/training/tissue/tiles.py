"""The annotated parts of slides, cut once into files, and patches drawn from them at random.

Only counts stay in memory, so it does not grow with the slides.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Bytes, Floats, Ints
from pathotyper.geometry import Box
from pathotyper.slides import Scene
from pathotyper.stages.segmentation.blank import blank, stained, wide_open
from pathotyper.stages.segmentation.views import View, rescaled_box
from pathotyper.training.tissue.drawings import UNANNOTATED, Drawing

WORKING_MPP = 0.5
"""An analysis resamples a slide to this first, so training does too."""
_CENSUS_STEP = 4
_OPEN_GLASS_UM = 120.0
"""Wider than nearly every fat cell and gland."""
_FILTER_PX = 32


class TileCounts(NamedTuple):
    """The annotated tiles of one slide."""

    boxes: list[Box]
    counts: Ints
    """(tiles, classes): about how many pixels each has."""

    def sample(self, per_class: int) -> list[Box]:
        """Choose at most `per_class` tiles for each class."""
        rng = np.random.default_rng(0)
        chosen = [rng.permutation(np.flatnonzero(counts))[:per_class] for counts in self.counts.T]
        return [self.boxes[index] for index in np.unique(np.concatenate(chosen))]


def count_tiles(scene: Box, mpp: float, drawing: Drawing, side_px: int, classes: int) -> TileCounts:
    boxes, counts = [], []
    for box in _tiles(scene, side_px):
        drawn = drawing(box.coarsened(_CENSUS_STEP), mpp * _CENSUS_STEP)
        if (own := np.bincount(drawn.ravel(), minlength=classes)[:classes]).any():
            boxes.append(box)
            counts.append(own * _CENSUS_STEP**2)
    return TileCounts(boxes, np.array(counts, np.int64).reshape(-1, classes))


def read_view(scene: Scene, box: Box) -> tuple[View, list[Box]]:
    """Read the part of a box of working pixels that is in the scene, and list unreadable parts."""
    seen = box.clipped_to(scene.extent.box_at(WORKING_MPP))
    pixels, unreadable = scene.read(seen, WORKING_MPP)
    return View(pixels, seen, WORKING_MPP), unreadable


class TrainingTiles:
    def __init__(self, folder: Path, mpp: float, classes: int) -> None:
        self._folder, self._mpp, self._classes = folder, mpp, classes
        self._counts: list[Ints] = []
        self._blank_counts = np.zeros(classes, np.int64)
        self._stained_counts = np.zeros(classes, np.int64)

    def add(self, scene: Scene, drawing: Drawing, box: Box) -> None:
        working = rescaled_box(box, self._mpp, WORKING_MPP)
        view, unreadable = read_view(scene, working.grown(_FILTER_PX))
        pixels, drawn = view.rescaled(box, self._mpp), drawing(box, self._mpp)
        for lost in unreadable:
            lost = rescaled_box(lost, WORKING_MPP, self._mpp).clipped_to(box)
            drawn[lost.slices_in(box)] = UNANNOTATED
        is_blank = blank(pixels)
        is_open = wide_open(is_blank, round(_OPEN_GLASS_UM / self._mpp))
        np.save(self._path(len(self._counts)), np.dstack([pixels, drawn, is_open]))
        self._counts.append(self._count(drawn))
        self._blank_counts += self._count(drawn[is_blank])
        self._stained_counts += self._count(drawn[stained(pixels)])

    @property
    def totals(self) -> Ints:
        """Return the number of pixels of each class."""
        return np.asarray(np.reshape(self._counts, (-1, self._classes)).sum(axis=0))

    @property
    def blank_shares(self) -> Floats:
        """Return the share of each class that looks like glass."""
        return self._blank_counts / self.totals

    @property
    def stained_shares(self) -> Floats:
        """Return the share of each class that cannot be glass."""
        return self._stained_counts / self.totals

    def patches(self, count: int, side_px: int, zoom: float, turned: bool, seed: int) -> Bytes:
        """Draw (count, side, side, 5) patches: RGB, the class, and whether it is open glass.

        Each is around a pixel of a class that is drawn by the square root of its area, so that
        a rare one is seen often.
        """
        rng, weights = np.random.default_rng(seed), np.sqrt(self._counts)
        by_class = np.sqrt(self.totals)
        patches = []
        for code in rng.choice(self._classes, count, p=by_class / by_class.sum()):
            number = rng.choice(len(weights), p=weights[:, code] / weights[:, code].sum())
            tile = np.load(self._path(number))
            centre = rng.choice(np.argwhere(tile[..., 3] == code))
            patch = _cropped(tile, centre, round(side_px * zoom ** rng.uniform(-1, 1)), side_px)
            if turned:
                patch = np.rot90(patch, int(rng.integers(4)))[:: rng.choice([1, -1])]
            patches.append(patch)
        return np.stack(patches)

    def _count(self, drawn: Bytes) -> Ints:
        return np.bincount(drawn.ravel(), minlength=256)[: self._classes]

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.npy"


def _tiles(scene: Box, side: int) -> Iterator[Box]:
    """The last of a row or column overlaps its neighbour, so that none is a sliver."""
    for top in range(0, scene.bottom, side):
        for left in range(0, scene.right, side):
            right, bottom = min(left + side, scene.right), min(top + side, scene.bottom)
            yield Box(right - side, bottom - side, right, bottom).clipped_to(scene)


def _cropped(tile: Bytes, centre: Ints, span: int, side: int) -> Bytes:
    lacking = [(0, max(0, span - length)) for length in tile.shape[:2]]
    tile = np.pad(tile, [*lacking, (0, 0)], mode="symmetric")
    top, left = (centre - span // 2).clip(0, np.subtract(tile.shape[:2], span))
    part, size = tile[top : top + span, left : left + span], (side, side)
    pixels = cv2.resize(part[..., :3], size, interpolation=cv2.INTER_CUBIC)
    rest = cv2.resize(part[..., 3:], size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.dstack([pixels, rest]).astype(np.uint8)
