"""The parts of an image in which every cell was outlined, each with its label images."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations import read_region
from pathotyper.core.arrays import Bools, Ints
from pathotyper.errors import InputRejected
from pathotyper.geometry import UM2_PER_MM2, Box, Extent
from pathotyper.slides import slide_placement
from pathotyper.training.nuclei.outlines.drawings import DrawnCells, paint, read_drawing
from pathotyper.training.nuclei.outlines.listing import OutlinedImage
from pathotyper.training.user_slides import naming

_MARGIN_UM = 24
_MAX_CLASSES = 30
_MAX_PATCH_MM2 = 4
_MAX_PATCH_PX = 10**8


class Cells(NamedTuple):
    instances: Ints
    """0 for background, and i + 1 for cell i."""
    classes: Sequence[str | None]

    def named(self) -> list[str]:
        """Return the class of each cell in view that has one."""
        present = np.flatnonzero(np.bincount(self.instances.ravel())[1:])
        return [name for index in present.tolist() if (name := self.classes[index])]


class Patch(NamedTuple):
    """A fully outlined part of an image, in slide pixels."""

    box: Box
    complete: Bools
    """Where in the box every cell was outlined."""
    by_observer: Mapping[str, Cells]

    @property
    def reference(self) -> Cells:
        return next(iter(self.by_observer.values()))


def class_names(counts: Counter[str]) -> list[str]:
    """Return the classes in alphabetical order, each in its commonest letter case."""
    spellings = {name.casefold(): name for name, _ in reversed(counts.most_common())}
    if len(spellings) > _MAX_CLASSES:
        raise InputRejected(
            f"The outlines have more than {_MAX_CLASSES} classes, such as {min(counts)[:30]!r}. "
            "If these name single cells, give each file's class in a table."
        )
    return [spellings[key] for key in sorted(spellings)]


def read_patches(image: OutlinedImage, extent: Extent) -> Iterator[Patch]:
    drawings = {
        observer: [
            read_drawing(layer, extent, lambda: slide_placement(image.path)) for layer in layers
        ]
        for observer, layers in image.layers.items()
    }
    whole, size = Box(0, 0, *extent[:2]), extent.pixel_size
    for part in shapely.get_parts(_outlined_area(image, next(iter(drawings.values())), whole)):
        if part.area == 0:
            continue
        bounds = Box(*map(round, part.bounds))
        box = bounds.grown(math.ceil(_MARGIN_UM / size.mpp)).clipped_to(whole)
        if box.area > min(_MAX_PATCH_PX, _MAX_PATCH_MM2 * UM2_PER_MM2 / size.mpp**2):
            raise InputRejected(
                f"{image.path}: an outlined region spans more than {_MAX_PATCH_MM2} mm² or "
                f"{_MAX_PATCH_PX // 10**6} megapixels. Draw a box around each group of outlines."
            )
        cells = {observer: _painted(layers, box) for observer, layers in drawings.items()}
        yield Patch(box, paint(np.array([part]), box) > 0, cells)


def _outlined_area(
    image: OutlinedImage, drawings: Sequence[DrawnCells], whole: Box
) -> BaseGeometry:
    regions = [region for drawing in drawings for region in drawing.regions]
    if image.roi:
        with naming(image.roi):
            regions = [read_region(image.roi, lambda: slide_placement(image.path))]
    regions = regions or [shapely.box(*whole)]
    ignored = shapely.union_all([area for drawing in drawings for area in drawing.ignored])
    area = shapely.union_all(regions).intersection(shapely.box(*whole)).difference(ignored)
    if area.area == 0:
        raise InputRejected(f"{image.path}: its outlined region lies beyond the image.")
    return area


def _painted(drawings: Sequence[DrawnCells], box: Box) -> Cells:
    instances = np.zeros((box.height, box.width), dtype=np.int32)
    classes: list[str | None] = []
    for drawing in drawings:
        painted = drawing.paint(box)
        np.add(painted, len(classes), out=instances, where=painted > 0)
        classes += drawing.classes
    return Cells(instances, classes)
