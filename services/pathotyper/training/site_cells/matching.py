"""From drawn points and shapes to the labels of found nuclei. Lengths are in micrometres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from pathotyper.annotations import Annotation
from pathotyper.arrays import Bools, Floats, Geometries, Ints
from pathotyper.geometry import PixelSize

NONE = -1

_CLICK_REACH_UM = 2
"""A click may fall on the cytoplasm, just outside the nucleus."""
_LARGEST_CELL_UM2 = 1000
_MARKS_IN_A_REGION = 3
_COMPLETE_SHARE = 2 / 3
"""Where every cell was labelled, some found nuclei still are debris, or halves of one."""
_CELLS_PER_AREA = 200


class Marks(NamedTuple):
    shapes_um: Geometries
    types: Ints
    """`NONE` for a shape that gives no type."""

    def take(self, rows: Bools) -> "Marks":
        return Marks(self.shapes_um[rows], self.types[rows])


class Matching(NamedTuple):
    labels: Ints
    """For each nucleus, a type or `NONE`."""
    unbiased: Bools
    """For each nucleus, whether it has a mark of its own, in a region where all have."""
    missed: Marks
    """Typed marks that gave no label."""
    missed_unbiased: Bools
    marks: int


def as_marks(shapes: Sequence[Annotation], types: Ints, pixel_size: PixelSize) -> Marks:
    """Each point of a set, and each part of a shape, is a mark of its own."""
    outlines = np.array([each.nucleus or each.geometry for each in shapes], dtype=object)
    parts, owners = shapely.get_parts(outlines, return_index=True)
    return Marks(shapely.transform(parts, lambda xy: xy * pixel_size), types[owners])


def match_marks(marks: Marks, outlines_um: Geometries, centres_um: Floats) -> Matching:
    """A point, or a shape of a cell's size, labels one nucleus. A larger area is a region if it
    has no type or holds such marks, and otherwise labels a sample of the nuclei in it."""
    centres = np.asarray(shapely.points(centres_um))
    by_centre = shapely.STRtree(centres)
    is_large = shapely.area(marks.shapes_um) > _LARGEST_CELL_UM2
    cells, areas = marks.take(~is_large), marks.take(is_large)
    anchors = shapely.centroid(cells.shapes_um)
    nucleus = _pair(cells.shapes_um, outlines_um, by_centre)
    hit = nucleus != NONE

    holders = shapely.STRtree(anchors).query(areas.shapes_um, "contains")[0]
    is_region = np.bincount(holders, minlength=len(areas.types)) >= _MARKS_IN_A_REGION
    painting = areas.take(~is_region & (areas.types != NONE))
    labels, bare = _paint(painting, by_centre)
    labels[nucleus[hit]] = cells.types[hit]

    marked = np.isin(np.arange(len(centres)), nucleus)
    complete = [
        region
        for region in (*areas.shapes_um[is_region], shapely.box(-1e9, -1e9, 1e9, 1e9))
        if len(inside := by_centre.query(region, "contains"))
        and marked[inside].mean() >= _COMPLETE_SHARE
    ]
    covered = shapely.union_all(complete)
    shapely.prepare(covered)
    lost, empty = cells.take(~hit & (cells.types != NONE)), painting.take(bare)
    missed = Marks(np.append(lost.shapes_um, empty.shapes_um), np.append(lost.types, empty.types))
    return Matching(
        labels,
        marked & shapely.contains(covered, centres),
        missed,
        shapely.contains(covered, shapely.centroid(missed.shapes_um)),
        marks=int((cells.types != NONE).sum()) + len(painting.types),
    )


def _pair(shapes: Geometries, outlines: Geometries, by_centre: shapely.STRtree) -> Ints:
    """Each shape's nucleus, one to one, the nearest pairs first. A line has none."""
    anchors, dimensions = shapely.centroid(shapes), shapely.get_dimensions(shapes)
    reach_um = np.where(dimensions == 0, _CLICK_REACH_UM, 0)
    touched = shapely.STRtree(outlines).query(anchors, "dwithin", reach_um)
    pairs = np.hstack([touched, by_centre.query(shapes, "contains")])
    pairs = pairs[:, dimensions[pairs[0]] != 1]
    outside = shapely.distance(anchors[pairs[0]], outlines[pairs[1]])
    apart = shapely.distance(anchors[pairs[0]], by_centre.geometries[pairs[1]])
    mark, found = pairs[:, np.lexsort([apart, outside])]
    # A mark never falls back on its second choice, which would be a neighbour of the cell meant.
    first_choices = np.sort(np.unique(mark, return_index=True)[1])
    won = first_choices[np.unique(found[first_choices], return_index=True)[1]]
    nucleus = np.full(len(shapes), NONE)
    nucleus[mark[won]] = found[won]
    return nucleus


def _paint(areas: Marks, by_centre: shapely.STRtree) -> tuple[Ints, Bools]:
    """The nuclei's labels, with smaller areas on top, and which areas hold no nucleus."""
    labels, bare = np.full(len(by_centre.geometries), NONE), np.zeros(len(areas.types), bool)
    rng = np.random.default_rng(0)
    for area in np.argsort(-shapely.area(areas.shapes_um)):
        inside = np.sort(by_centre.query(areas.shapes_um[area], "contains"))
        labels[inside] = NONE
        labels[rng.permutation(inside)[:_CELLS_PER_AREA]] = areas.types[area]
        bare[area] = not len(inside)
    return labels, bare
