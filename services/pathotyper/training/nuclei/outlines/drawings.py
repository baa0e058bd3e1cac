"""One file of outlines, whether shapes or a label image, as cells that can be painted."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from pathotyper import annotations
from pathotyper.core.arrays import Bools, Geometries, Ints
from pathotyper.errors import InputRejected
from pathotyper.geometry import Box, Extent
from pathotyper.training.masks import MASK_SUFFIXES, check_mask_fits, read_mask
from pathotyper.training.metrics.scores import rasterise
from pathotyper.training.public.truth import separate_pieces
from pathotyper.training.user_slides import naming

OUTLINE_SUFFIXES = (*annotations.OUTLINE_SUFFIXES, *MASK_SUFFIXES)

_LARGEST_CELL_UM2 = 5000


class OutlineFile(NamedTuple):
    path: Path
    class_name: str | None = None
    """Of all its cells, whatever the file says."""


class DrawnCells(NamedTuple):
    """The cells of one file of outlines, in slide pixels."""

    paint: Callable[[Box], Ints]
    """A label image of a box, in which i + 1 marks cell i."""
    classes: Sequence[str | None]
    regions: Geometries
    """Areas in which every cell was outlined."""
    ignored: Geometries


def read_drawing(
    layer: OutlineFile, extent: Extent, placement: annotations.FindPlacement
) -> DrawnCells:
    with naming(layer.path):
        if layer.path.suffix.lower() in MASK_SUFFIXES:
            drawing = _from_labels(layer.path, extent)
        else:
            drawing = _from_shapes(
                annotations.read_annotations(layer.path, placement=placement), extent
            )
    return drawing._replace(classes=[layer.class_name or name for name in drawing.classes])


def paint(shapes: Geometries, box: Box) -> Ints:
    """Paint the shapes into a label image of a box of slide pixels."""
    near = np.flatnonzero(shapely.intersects(shapes, shapely.box(*box)))
    near = near[np.argsort(-shapely.area(shapes[near]))]  # small cells are drawn on top
    moved = shapely.transform(shapes[near], lambda xy: xy - box[:2])
    return np.append(0, near + 1).astype(np.int32)[rasterise(moved, (box.height, box.width))]


def centred_in(instances: Ints, area: Bools) -> Ints:
    """Return a label image without the cells whose centres lie outside `area`."""
    rows, columns = np.nonzero(instances)
    labels = instances[rows, columns]
    sizes = np.bincount(labels, minlength=1).clip(min=1)
    y, x = (np.rint(np.bincount(labels, v, 1) / sizes).astype(int) for v in (rows, columns))
    return np.where(area[y, x][instances], instances, 0)


def _from_shapes(drawn: Sequence[annotations.Annotation], extent: Extent) -> DrawnCells:
    areas = [shape for shape in drawn if shape.geometry.area > 0]
    if drawn and not areas:
        raise InputRejected("It holds only points or lines. Draw around each cell.")
    shapes = np.array([shape.geometry for shape in areas], dtype=object)
    names = [shape.class_name for shape in areas]
    kinds = np.array([(name or "").casefold().rstrip("*") for name in names], dtype=str)
    ignored = np.array([shape.is_ignored for shape in areas], dtype=bool)
    holders, _ = shapely.STRtree(shapes).query(shapes, "contains_properly")
    is_large = shapely.area(shapes) * extent.pixel_size.mpp**2 > _LARGEST_CELL_UM2
    holds_cells = np.bincount(holders, minlength=len(shapes)) > 2
    regions = ~ignored & (np.isin(kinds, ("region", "roi")) | is_large | holds_cells)
    chosen = np.flatnonzero(~regions & ~ignored)
    cells = shapes[chosen]
    if not shapely.intersects(cells, shapely.box(0, 0, *extent[:2])).all():
        raise InputRejected("Some outlines lie beyond the image. Were they drawn on another one?")
    classes = [names[index] for index in chosen]
    return DrawnCells(lambda box: paint(cells, box), classes, shapes[regions], shapes[ignored])


def _from_labels(path: Path, extent: Extent) -> DrawnCells:
    values = read_mask(path)
    check_mask_fits(values, extent)
    instances = _numbered(values @ np.array([1, 2**8, 2**16]) if values.ndim == 3 else values)
    whole, none = Box(0, 0, *extent[:2]), np.array([], dtype=object)
    return DrawnCells(
        lambda box: instances[box.slices_in(whole)], [None] * instances.max(), none, none
    )


def _numbered(values: Ints) -> Ints:
    """Cells numbered from 1. Where many share a value, as in a mask, each piece is a cell."""
    marked = values != 0
    if marked.mean() > 0.98:
        raise InputRejected("It is not a label image, in which the background is 0 or black.")
    distinct, inverse = np.unique(values[marked], return_inverse=True)
    instances = np.zeros(values.shape, dtype=np.int32)
    instances[marked] = inverse + 1
    if len(distinct) > 1 and ndimage.label(marked)[1] <= 2 * len(distinct):
        return instances
    return separate_pieces(instances)
