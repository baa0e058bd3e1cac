"""From drawn points and shapes to the labels of found nuclei. Lengths are in micrometres."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations import Annotation
from pathotyper.core.arrays import Bools, Floats, Geometries, Ints
from pathotyper.errors import InputRejected
from pathotyper.geometry import PixelSize
from pathotyper.training.cells.site.chance import fits_by_chance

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
    detected: Bools
    """Found by a program. A mark that was drawn on the same nucleus overrules it."""
    ignored: Bools

    def take(self, rows: Bools) -> "Marks":
        return Marks._make(column[rows] for column in self)


class MarkedNuclei(NamedTuple):
    labels: Ints
    """For each nucleus, a type or `NONE`."""
    unbiased: Bools
    """For each nucleus, whether it has a mark of its own, in a region where all have."""
    missed: Marks
    """Typed marks that gave no label."""
    missed_unbiased: Bools
    marks: int
    by_chance: bool
    """The marks fit the nuclei little better than they would anywhere else."""


def as_marks(shapes: Sequence[Annotation], types: Ints, pixel_size: PixelSize) -> Marks:
    """Turn shapes into marks in micrometres.

    Each point of a set, and each part of a shape, is a mark of its own.
    """
    outlines = np.array([each.nucleus or each.geometry for each in shapes], dtype=object)
    parts, owners = shapely.get_parts(outlines, return_index=True)
    return Marks(
        shapely.transform(parts, lambda xy: xy * pixel_size),
        types[owners],
        np.array([each.is_detection for each in shapes], bool)[owners],
        np.array([each.is_ignored for each in shapes], bool)[owners],
    )


def match_marks(marks: Marks, outlines_um: Geometries, centres_um: Floats) -> MarkedNuclei:
    """Give the nuclei the labels that the marks stand for.

    A point, or a shape of a cell's size, labels one nucleus. A larger area is a region if it has no
    type or holds such marks, and otherwise labels a sample of the nuclei in it.
    """
    centres = np.asarray(shapely.points(centres_um))
    by_centre = shapely.STRtree(centres)
    small, typed = shapely.area(marks.shapes_um) <= _LARGEST_CELL_UM2, marks.types != NONE
    of_cells = small & (typed | marks.ignored)
    anchors = shapely.centroid(marks.shapes_um)
    holders = shapely.STRtree(anchors[small & typed]).query(marks.shapes_um, "contains")[0]
    is_region = ~small & (np.bincount(holders, minlength=len(small)) >= _MARKS_IN_A_REGION)

    painting, hit = ~small & typed & ~is_region, np.zeros(len(small), bool)
    labels, hit[painting] = _paint(marks.shapes_um[painting], marks.types[painting], by_centre)
    labels[by_centre.query(marks.shapes_um[~small & marks.ignored], "contains")[1]] = NONE
    found, drawn = np.zeros((2, len(centres)), bool)
    # In this order, so that each overrules what came before.
    for marked, rows in ((found, of_cells & marks.detected), (drawn, of_cells & ~marks.detected)):
        nucleus = _pair(marks.shapes_um[rows], outlines_um, by_centre)
        hit[rows] = nucleus != NONE
        labels[nucleus[nucleus != NONE]] = marks.types[rows & hit]
        marked[nucleus[nucleus != NONE]] = True

    # A detection's class may be a program's call. Only a region drawn for it says it was checked.
    everywhere = [*marks.shapes_um[is_region], shapely.box(-1e9, -1e9, 1e9, 1e9)]
    checked = marks.shapes_um[is_region & ~typed & ~marks.ignored]
    by_hand, by_either = drawn & (labels != NONE), (drawn | found) & (labels != NONE)
    complete = _complete(everywhere, by_hand, by_centre) + _complete(checked, by_either, by_centre)
    covered = shapely.union_all(complete)
    shapely.prepare(covered)
    meant = typed & ~is_region
    return MarkedNuclei(
        labels,
        by_either & shapely.contains(covered, centres),
        marks.take(meant & ~hit),
        shapely.contains(covered, anchors[meant & ~hit]),
        marks=int(meant.sum()),
        by_chance=fits_by_chance(shapely.get_coordinates(anchors[small & typed]), centres_um),
    )


def require_own_slide(matching: MarkedNuclei) -> None:
    """Refuse marks that seem to have been drawn on another slide, or at another scale."""
    question = "Were they drawn on this slide, in its full-resolution pixels?"
    if (missed := len(matching.missed.types)) > matching.marks / 2:
        count = f"{missed:,} of {matching.marks:,}"
        raise InputRejected(f"{count} annotations lie on no nucleus. {question}")
    if matching.by_chance:
        raise InputRejected(f"The annotations meet nuclei only as often as by chance. {question}")


def _complete(
    regions: Iterable[BaseGeometry], marked: Bools, by_centre: shapely.STRtree
) -> list[BaseGeometry]:
    return [
        region
        for region in regions
        if len(inside := by_centre.query(region, "contains"))
        and marked[inside].mean() >= _COMPLETE_SHARE
    ]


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


def _paint(areas: Geometries, types: Ints, by_centre: shapely.STRtree) -> tuple[Ints, Bools]:
    """The nuclei's labels, with smaller areas on top, and which areas hold a nucleus."""
    labels, hit = np.full(len(by_centre.geometries), NONE), np.zeros(len(areas), bool)
    rng = np.random.default_rng(0)
    for area in np.argsort(-shapely.area(areas)):
        inside = np.sort(by_centre.query(areas[area], "contains"))
        labels[inside] = NONE
        labels[rng.permutation(inside)[:_CELLS_PER_AREA]] = types[area]
        hit[area] = len(inside) > 0
    return labels, hit
