"""What was drawn on a slide, as a mask or as shapes, at any place and pixel size."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from PIL import Image

from pathotyper.annotations import Annotation, read_annotations
from pathotyper.core.arrays import Bytes, Ints
from pathotyper.errors import InputRejected
from pathotyper.geometry import Box, Extent
from pathotyper.slides import slide_placement
from pathotyper.training.masks import check_mask_fits, read_mask
from pathotyper.training.pairing import Say
from pathotyper.training.tissue.examples import AnnotatedSlide, AnnotationSources
from pathotyper.training.user_slides import naming

UNANNOTATED = 255
_FRACTION_BITS = 8
_MID_GREY = 128
_FEWEST_EDGE_GREYS = 32
"""Resizing or compressing a black and white mask leaves many greys. A few are unnamed classes."""
_MOST_EDGE_SHARE = 0.2
_LEAST_SHARE_ON_SLIDE = 0.8

Drawing = Callable[[Box, float], Bytes]
"""The class at the centre of each pixel of a box, in the plane of the scene at a pixel size."""


class Drawings(NamedTuple):
    """How to read the masks or annotation files of a set of slides."""

    classes: tuple[str, ...]
    masks: bool
    white_is_class: bool = False
    """Whether the masks are black for the first of two classes, and white for the second."""

    def open(self, example: AnnotatedSlide, extent: Extent, codes: Bytes) -> Drawing:
        """Open what was drawn on one slide, to be read at any place and pixel size.

        `codes` turns an index into `classes` into the value wanted, or `UNANNOTATED`.
        """
        with naming(example.drawing):
            if not self.masks:
                return _from_shapes(_areas(example), self.classes, extent, codes)
            if self.white_is_class:
                codes = codes[:2].repeat(_MID_GREY)
            return _from_mask(_read_mask(example.drawing), extent, codes)


def check_drawings(
    examples: Sequence[AnnotatedSlide], sources: AnnotationSources, say: Say
) -> Drawings:
    """Read every file once, so that a bad one is refused before any work is done."""
    paths = [example.drawing for example in examples]
    if sources.masks:
        return _check_masks(paths, sources.classes, say)
    found: dict[str, str] = {}
    for example in examples:
        with naming(example.drawing):
            for name in (area.class_name or "" for area in _areas(example)):
                found.setdefault(name.casefold(), name)
    # QuPath's own classifiers pass over a class that ends in a star.
    named = sorted(name for name in found.values() if name and not name.endswith("*"))
    classes = sources.classes or tuple(named)
    if ignored := found.keys() - {name.casefold() for name in classes}:
        names = ", ".join(sorted(found[key] or "(no class)" for key in ignored))
        say(f"Annotations of these classes are ignored: {names}.")
    return Drawings(classes, masks=False)


def _check_masks(paths: Sequence[Path], classes: tuple[str, ...], say: Say) -> Drawings:
    if not classes:
        raise InputRejected("Name the masks' values 0, 1, 2 and so on with --classes a,b,c.")
    counts = {}
    for path in paths:
        with naming(path):
            counts[path] = np.array(Image.fromarray(_read_mask(path)).histogram())
    if len(classes) == 2 and _black_and_white(np.sum(list(counts.values()), axis=0)):
        say(f"The masks are black and white: black is {classes[0]}, and white is {classes[1]}.")
        return Drawings(classes, masks=True, white_is_class=True)
    for path, own in counts.items():
        if odd := set(np.flatnonzero(own).tolist()) - {*range(len(classes)), UNANNOTATED}:
            raise InputRejected(
                f"{path} holds the value {min(odd)}, but --classes names only 0 to "
                f"{len(classes) - 1}. Name every value, and use {UNANNOTATED} for unannotated."
            )
    return Drawings(classes, masks=True)


def _black_and_white(counts: Ints) -> bool:
    """From the pixels of each value. Edges may be grey."""
    greys = counts[1:-1]
    soft = np.count_nonzero(greys) >= _FEWEST_EDGE_GREYS
    edged = soft and greys.sum() <= _MOST_EDGE_SHARE * counts.sum()
    return bool(counts[0] and counts[-1] and (edged or not greys.any()))


def _read_mask(path: Path) -> Bytes:
    values = read_mask(path)
    small = values.astype(np.uint8)
    if values.ndim == 3 or (small != values).any():
        raise InputRejected("A mask needs one value from 0 to 255 for each pixel, not colours.")
    return small


def _from_mask(mask: Bytes, extent: Extent, codes: Bytes) -> Drawing:
    check_mask_fits(mask, extent)

    def draw(box: Box, mpp: float) -> Bytes:
        rows, columns = (
            ((np.arange(low, high) + 0.5) * mpp / size_um).astype(int).clip(0, side - 1)
            for low, high, size_um, side in zip(
                (box.top, box.left),
                (box.bottom, box.right),
                reversed(extent.pixel_size),
                mask.shape,
                strict=True,
            )
        )
        return np.asarray(codes[mask[np.ix_(rows, columns)]])

    return draw


def _areas(example: AnnotatedSlide) -> list[Annotation]:
    """Largest first, so that a shape drawn inside another lies on top."""
    shapes = read_annotations(example.drawing, placement=lambda: slide_placement(example.slide))
    drawn = [shape for shape in shapes if shape.is_drawn_area]
    return sorted(drawn, key=lambda annotation: -annotation.geometry.area)


def _from_shapes(
    areas: list[Annotation], classes: Sequence[str], extent: Extent, codes: Bytes
) -> Drawing:
    index = {name.casefold(): number for number, name in enumerate(classes)}
    named = [(area, index.get((area.class_name or "").casefold())) for area in areas]
    layers = [(area.geometry, int(codes[number])) for area, number in named if number is not None]
    shapes = np.array([geometry for geometry, _ in layers], dtype=object)
    on_slide = shapely.area(shapely.intersection(shapes, shapely.box(0, 0, *extent[:2])))
    if not on_slide.all() or on_slide.sum() < _LEAST_SHARE_ON_SLIDE * shapely.area(shapes).sum():
        raise InputRejected(
            f"The annotations miss the slide: they reach outside its {extent.width_px} × "
            f"{extent.height_px} pixels. Export them from this slide, at full resolution."
        )
    layers += [(a.geometry, UNANNOTATED) for a, number in named if number is None and a.is_ignored]
    tree = shapely.STRtree([geometry for geometry, _ in layers])

    def draw(box: Box, mpp: float) -> Bytes:
        drawn = np.full((box.height, box.width), UNANNOTATED, np.uint8)
        step_px = mpp / np.array(extent.pixel_size)
        near = shapely.box(*(np.tile(step_px, 2) * box.grown(2)).tolist())
        for number in np.sort(tree.query(near)).tolist():
            geometry, value = layers[number]
            for part in shapely.get_parts(geometry & near):
                # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
                rings = [
                    (shapely.get_coordinates(ring) / step_px - box[:2] - 0.5) * 2**_FRACTION_BITS
                    for ring in shapely.get_rings(part)
                ]
                if whole := [ring.round().astype(np.int32) for ring in rings if len(ring)]:
                    cv2.fillPoly(drawn, whole, (value,), shift=_FRACTION_BITS)
        return drawn

    return draw
