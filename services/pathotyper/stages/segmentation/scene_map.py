"""A scene's blocks, joined. Each island of touching blocks is mapped alone, so that the glass
between fragments costs neither memory nor time."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import NO_HOST, OUTSIDE, UNREADABLE
from pathotyper.core.arrays import Bools, Bytes, Geometries, Ints
from pathotyper.geometry import Block, Box, Frame
from pathotyper.models.bundles import TissueManifest
from pathotyper.stages.segmentation.masks import (
    MAX_HOLLOW_UM,
    has_class,
    in_lobules,
    inside_cells,
    link_pieces,
    spread_classes,
)
from pathotyper.stages.segmentation.tracing import trace

MIN_PIECE_UM2 = 2_500.0
"""Anything smaller than 50 × 50 µm is a speck."""


class SceneMap(NamedTuple):
    """Valid outlines, in micrometres."""

    by_class: dict[str, shapely.MultiPolygon]
    """For every class but the background."""
    unreadable: shapely.MultiPolygon
    fragments: list[shapely.MultiPolygon]
    """The connected pieces of tissue, crumbs included, in no order."""


def map_scene(
    frames: Mapping[Block, Frame],
    classes_of: Callable[[Block], Bytes],
    window_um: BaseGeometry,
    manifest: TissueManifest,
    lobules_only: bool = False,
) -> SceneMap:
    """Join the classes of blocks' cores, and cut them to the part of the scene to analyse.

    With `lobules_only`, fat that is in no lobule becomes the tissue or glass that is nearest.
    """
    shapely.prepare(window_um)
    code = manifest.classes.index
    background = code(manifest.background)
    outlines: dict[int, list[shapely.Polygon]] = defaultdict(list)
    fragments = []
    # Empty blocks along a cover slip's edge would join the whole slide into one island.
    occupied = {
        block: classes
        for block in frames
        if not has_class(classes := classes_of(block), [background, OUTSIDE]).all()
    }
    for blocks in _islands(list(occupied)):
        cores = [(frames[block], occupied.pop(block)) for block in blocks]
        island = _assembled(cores, window_um, background)
        classes, step_um = island.classes, island.step_um
        for hollow in map(code, manifest.hollow):
            if (walls := has_class(classes, [hollow, *map(code, manifest.walls)])).any():
                classes[inside_cells(walls, classes == background, step_um)] = hollow
                if lobules_only:
                    _dissolve_stray_fat(classes, hollow, step_um, manifest)
        for value in {*range(len(manifest.classes)), UNREADABLE} - {background}:
            outlines[value] += list(island.outlines(classes == value)[0])

        analysed = has_class(classes, map(code, manifest.analysed))
        obscured = has_class(classes, [UNREADABLE, *map(code, manifest.excluded)])
        pieces, elements = island.outlines(analysed)
        if len(pieces):
            numbers = link_pieces(analysed, obscured, step_um)[tuple(elements.T)]
            fragments += _grouped(pieces, numbers)

    fragments = [fragment for fragment in fragments if fragment.area >= MIN_PIECE_UM2]
    specimen = shapely.union_all(shapely.convex_hull(np.array(fragments, dtype=object)))
    for mark in map(code, manifest.marks):
        parts = shapely.get_parts(specimen & shapely.MultiPolygon(outlines[mark]))
        outlines[mark] = list(parts[shapely.area(parts) > 0])
    names = [name for name in manifest.classes if name != manifest.background]
    return SceneMap(
        {name: shapely.MultiPolygon(outlines[code(name)]) for name in names},
        shapely.MultiPolygon(outlines[UNREADABLE]),
        fragments,
    )


def _dissolve_stray_fat(classes: Bytes, fat: int, step_um: float, manifest: TissueManifest) -> None:
    others = {*map(manifest.classes.index, [manifest.background, *manifest.analysed])} - {fat}
    stray = (classes == fat) & ~in_lobules(classes, fat, step_um)
    steps = math.ceil(MAX_HOLLOW_UM / 2 / step_um)
    nearest = spread_classes(classes, has_class(classes, others), stray, steps)
    np.copyto(classes, nearest, where=stray & (nearest != NO_HOST))


class _Island(NamedTuple):
    classes: Bytes
    box: Box
    """Where `classes` lies in the scene, in its own elements."""
    step_um: float
    window_um: BaseGeometry

    def outlines(self, mask: Bools) -> tuple[Geometries, Ints]:
        """Return the polygons within the window, and for each an element of its piece."""
        origin_um = (self.box.left * self.step_um, self.box.top * self.step_um)
        polygons, elements = trace(mask, origin_um, self.step_um)
        crossed = ~shapely.covers(self.window_um, shapely.envelope(polygons))
        polygons[crossed] = shapely.intersection(polygons[crossed], self.window_um)
        parts, source = shapely.get_parts(polygons, return_index=True)
        is_polygon = shapely.area(parts) > 0
        return parts[is_polygon], elements[source[is_polygon]]


def _islands(blocks: list[Block]) -> list[list[Block]]:
    if not blocks:
        return []
    places = np.array(blocks)[:, 1:]
    present = np.zeros(places.max(axis=0) + 1, np.uint8)
    present[tuple(places.T)] = 1
    _, numbers = cv2.connectedComponents(present)
    islands = defaultdict(list)
    for block in blocks:
        islands[numbers[block.row, block.column]].append(block)
    return list(islands.values())


def _assembled(
    cores: list[tuple[Frame, Bytes]], window_um: BaseGeometry, background: int
) -> _Island:
    first_frame, first_classes = cores[0]
    step_px = first_frame.core.width // first_classes.shape[1]
    step_um = step_px * first_frame.mpp
    boxes = [frame.core.coarsened(step_px) for frame, _ in cores]
    window_px = Box(0, 0, *(math.ceil(edge / first_frame.mpp) for edge in window_um.bounds[2:]))
    # With this margin, the glass around the island is too large to pass for a fat cell.
    margin = math.ceil(MAX_HOLLOW_UM / step_um)
    box = Box.around(boxes).grown(margin).clipped_to(window_px.coarsened(step_px))
    joined = np.full((box.height, box.width), background, np.uint8)
    for core, (_, classes) in zip(boxes, cores, strict=True):
        shared = core.clipped_to(box)
        joined[shared.slices_in(box)] = classes[shared.slices_in(core)]
    return _Island(joined, box, step_um, window_um)


def _grouped(pieces: Geometries, numbers: Ints) -> list[shapely.MultiPolygon]:
    order = np.argsort(numbers, kind="stable")
    _, groups = np.unique(numbers[order], return_inverse=True)
    return list(np.asarray(shapely.multipolygons(pieces[order], indices=groups)))
