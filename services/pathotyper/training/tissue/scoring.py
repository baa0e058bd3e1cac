"""Comparing tissue classes with the annotations, block by block."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypedDict

import cv2
import numpy as np

from pathotyper.analysis import Settings
from pathotyper.core.arrays import Bytes, Ints
from pathotyper.geometry import Block, Box, Grid
from pathotyper.models.bundles import Models
from pathotyper.stages.segmentation.views import View
from pathotyper.training.tissue.drawings import UNANNOTATED, Drawings
from pathotyper.training.tissue.examples import AnnotatedSlide
from pathotyper.training.tissue.legend import Legend
from pathotyper.training.tissue.tiles import WORKING_MPP, read_view

SCORED_PX = 2
"""The side, in working pixels, of the squares that are compared."""

Method = Callable[[View, Box], Bytes]
"""Gives the classes of a box of a view, on any grid that divides it."""


class IouScores(TypedDict):
    mean_iou: float
    frequency_weighted_iou: float
    iou: dict[str, float]
    """Of each class that was annotated."""


class AnnotatedBlock(NamedTuple):
    view: View
    core: Box
    truth: Bytes
    """Over the core, in squares of `SCORED_PX`."""

    def called(self, method: Method) -> Bytes:
        size = self.truth.shape[::-1]
        classes = method(self.view, self.core)
        return np.asarray(cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST), np.uint8)


class Scorer(NamedTuple):
    drawings: Drawings
    legend: Legend
    halo_px: int

    def blocks(self, example: AnnotatedSlide, most: float = math.inf) -> Iterator[AnnotatedBlock]:
        """Yield a slide's annotated blocks, cut as an analysis cuts them, in a scattered order."""
        grid = Grid(WORKING_MPP, Settings().block_px, self.halo_px)
        codes = self.legend.codes(self.drawings.classes)
        with example.scene() as scene:
            drawing = self.drawings.open(example, scene.extent, codes)
            places = np.random.default_rng(0).permutation([*np.ndindex(grid.shape(scene.extent))])
            for row, column in places.tolist():
                core, padded, _ = grid.frame(Block(0, row, column), scene.extent)
                squares = core.coarsened(SCORED_PX)
                inside = core.clipped_to(scene.extent.box_at(WORKING_MPP)).coarsened(SCORED_PX)
                truth = np.full((squares.height, squares.width), UNANNOTATED, np.uint8)
                truth[inside.slices_in(squares)] = drawing(inside, SCORED_PX * WORKING_MPP)
                if (truth == UNANNOTATED).all():
                    continue
                view, unreadable = read_view(scene, padded)
                for lost in unreadable:
                    lost = lost.coarsened(SCORED_PX).clipped_to(squares)
                    truth[lost.slices_in(squares)] = UNANNOTATED
                yield AnnotatedBlock(view, core, truth)
                if (most := most - 1) <= 0:
                    return

    def confusions(
        self,
        example: AnnotatedSlide,
        methods: Sequence[Method],
        show: Callable[[AnnotatedBlock, list[Bytes]], None] = lambda block, calls: None,
    ) -> Ints:
        """Return a slide's pixel counts by [method][annotated class][called class]."""
        count = len(self.legend.classes)
        confusions = np.zeros((len(methods), count * count), np.int64)
        for block in self.blocks(example):
            calls, known = [block.called(method) for method in methods], block.truth != UNANNOTATED
            for confusion, called in zip(confusions, calls, strict=True):
                pairs = block.truth[known].astype(np.int64) * count + called[known]
                confusion += np.bincount(pairs, minlength=count * count)
            show(block, calls)
        return confusions.reshape(-1, count, count)


def legend_of(models: Models) -> Legend:
    """Return the classes of a tissue model and its refiner, with the drawn classes in each."""
    manifest = models.tissue.manifest
    return Legend(manifest.classes, manifest.teaching.merged if manifest.teaching else {})


def summarise(confusion: Ints, classes: Sequence[str]) -> IouScores:
    """Return the IoU of each class, and their means, from a confusion with at least one count."""
    annotated, both = confusion.sum(axis=1), confusion.diagonal()
    present = np.flatnonzero(annotated)
    iou = both[present] / (annotated + confusion.sum(axis=0) - both)[present]
    return IouScores(
        mean_iou=round(float(iou.mean()), 4),
        frequency_weighted_iou=round(float(np.average(iou, weights=annotated[present])), 4),
        iou={classes[int(i)]: round(float(own), 4) for i, own in zip(present, iou, strict=True)},
    )
