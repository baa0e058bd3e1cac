"""A scene cropped to its tissue, with layers of what was found."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Bytes, Floats
from pathotyper.geometry import Box
from pathotyper.stages.reporting.census import SlideContents
from pathotyper.stages.reporting.figures.marks import Canvas, encode_layer
from pathotyper.stages.reporting.figures.pixels import ScenePixels, encode_jpeg
from pathotyper.stages.reporting.palette import cell_colours, tissue_colours

_LONGEST_PX = 1800
_RIM_COLOUR = "#241c30"
_MOST_LABELS = 40


class MapTag(NamedTuple):
    text: str
    place: tuple[float, float]


class SlideMap(NamedTuple):
    slide: int
    scene: int
    canvas: Canvas
    jpeg: bytes
    tissue_png: bytes
    cell_pngs: dict[str, bytes]
    """A layer of dots for each type, the rarest last so that it lies on top."""
    fragment_path: str
    fragment_labels: list[MapTag]
    mark_path: str
    mark_labels: list[MapTag]


def draw_slide_map(pixels: ScenePixels, census: SlideContents, area_px: float) -> SlideMap:
    """Draw a scene's map, in at most `area_px` pixels."""
    workspace, scene = pixels.workspace, pixels.scene
    regions = [region for region in census.tissue.regions if region.scene == scene]
    outlines_um = [shapely.from_wkb(region.outline_wkb) for region in regions]
    fragments = [found for found in census.fragments if found.fragment.scene == scene]
    box = _crop([found.outline_um for found in fragments] or outlines_um, pixels)
    scale = min(1, _LONGEST_PX / max(box.width, box.height), math.sqrt(area_px / box.area))
    image, canvas = pixels.read(box, scale), Canvas(box, pixels.mpp)
    shape = image.shape[0], image.shape[1]

    def to_image(xy_um: Floats) -> NDArray[np.float64]:
        return np.asarray((xy_um / pixels.mpp - box[:2]) * scale, np.float64)

    colours = tissue_colours(workspace.tissues)
    tissue = np.zeros(shape, np.uint8)
    for region, outline_um in zip(regions, outlines_um, strict=True):
        _fill(tissue, shapely.transform(outline_um, to_image), [*colours].index(region.tissue) + 1)

    cells = census.cells[scene]
    radius_um = workspace.analysis.assay.image_kind.dot_radius_um
    radius_px = radius_um / pixels.mpp * scale
    types = cell_colours(workspace.cell_types)
    centres = {
        name: to_image(cells["centre_um"][cells["called"] == i]) for i, name in enumerate(types)
    }
    largest = sorted(fragments, key=lambda found: -found.fragment.area_mm2)[:_MOST_LABELS]
    marks = census.annotations[scene]
    return SlideMap(
        slide=pixels.slide,
        scene=scene,
        canvas=canvas,
        jpeg=encode_jpeg(image, 78),
        tissue_png=encode_layer(tissue, list(colours.values()), opacity=0.4),
        cell_pngs=_dot_layers(centres, types, shape, radius_px),
        fragment_path=canvas.path([found.outline_um for found in fragments]),
        fragment_labels=[
            MapTag(str(found.fragment.number), canvas.place(_top(found.outline_um)))
            for found in largest
        ],
        mark_path=canvas.path([mark.outline_um for mark in marks]),
        mark_labels=[
            MapTag(mark.tag, canvas.place(_top(mark.outline_um)))
            for index, mark in enumerate(marks)
            if index < _MOST_LABELS or mark.always_tagged
        ],
    )


def _crop(outlines_um: list[BaseGeometry], pixels: ScenePixels) -> Box:
    if not outlines_um:
        return pixels.box
    box = Box(*(round(edge / pixels.mpp) for edge in shapely.total_bounds(outlines_um)))
    return box.grown(16 + max(box.width, box.height) // 25).clipped_to(pixels.box)


def _top(outline: BaseGeometry) -> list[float]:
    """The highest vertex, where a label hides least."""
    vertices = shapely.get_coordinates(outline)
    return list(vertices[vertices[:, 1].argmin()])


def _fill(image: Bytes, outline: BaseGeometry, value: int) -> None:
    rings = shapely.get_rings(shapely.get_parts(outline))
    cv2.fillPoly(image, [shapely.get_coordinates(r).astype(np.int32) for r in rings], (value,))


def _dot_layers(
    centres: Mapping[str, Floats],
    colours: Mapping[str, str],
    shape: tuple[int, int],
    radius_px: float,
) -> dict[str, bytes]:
    side = 2 * round(radius_px) + 1
    dot = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    rim = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3) if radius_px >= 1.5 else (1, 1))
    layers = {}
    for name in sorted(centres, key=lambda name: -len(centres[name])):
        inside = ((centres[name] >= 0) & (centres[name] < shape[::-1])).all(axis=1)
        if inside.any():
            columns, rows = centres[name][inside].astype(int).T
            mask = np.zeros(shape, np.uint8)
            mask[rows, columns] = 1
            dots: Bytes = np.asarray(cv2.dilate(mask, dot))
            rimmed: Bytes = np.asarray(cv2.dilate(dots, rim))
            layers[name] = encode_layer(dots + rimmed, [_RIM_COLOUR, colours[name]])
    return layers
