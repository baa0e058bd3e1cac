"""Aggregates of lymphocytes and plasma cells in one fragment, and their Birmingham grades."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Bools, Bytes, Floats, Ints
from pathotyper.geometry import UM2_PER_MM2, Box
from pathotyper.stages.reporting.rasters import rasterise, smooth

GRADE_RADIAL_COUNTS = (6, 10, 20)
"""The least radial cell count of grades 1, 2 and 3."""

SMOOTHING_UM = 15
CUT_PER_MM2 = (6_000, 12_000)
"""An aggregate is twice as dense as its fragment's background, within these limits."""
LARGEST_AGGREGATE_MM2 = 1.0
QUIET_PER_MM2 = 3_500
"""The background is the median density. But an aggregate may fill most of a small fragment, so
the densest tissue is first set aside, provided that what remains is this quiet."""
CHANCE_MARGIN_SD = 2.1
"""How far a circle's count must lie above the best that chance gives in a fragment of that size."""

_LOWEST_EDGE_PER_MM2 = 4_000
_STEP_UM = 7.5
_STEP_MM2 = _STEP_UM**2 / UM2_PER_MM2
_SPECK = 20
"""Elements. So small a region would need over 50,000 cells per mm² to make grade 1."""
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
_LEAST_CELLS = math.pi * (GRADE_RADIAL_COUNTS[0] - 0.5) ** 2


@dataclass(frozen=True)
class Aggregate:
    """A dense region, graded by the largest circle that fits in it."""

    centre_um: tuple[float, float]
    radius_um: float
    cell_count: int
    """Lymphocytes and plasma cells in that circle, corrected for recall."""
    radial_count: int
    """Cells between the centre and the edge: √(cell_count / π), rounded."""
    grade: int
    outline_um: shapely.Polygon


def grade_aggregate(radial_count: int) -> int:
    """Birmingham grade, from the cells between centre and edge; 0 for too few to be an aggregate.

    >>> [grade_aggregate(count) for count in (5, 6, 9, 10, 19, 20)]
    [0, 1, 1, 2, 2, 3]
    """
    return bisect.bisect_right(GRADE_RADIAL_COUNTS, radial_count)


def find_aggregates(
    centres_um: Floats, fragment_um: BaseGeometry, recall: float
) -> list[Aggregate]:
    """A fragment's aggregates, largest first, from its lymphocytes' and plasma cells' centres.

    `recall` is the share of those cells that was found.
    """
    if len(centres_um) < _LEAST_CELLS * recall or fragment_um.is_empty:
        return []
    tissue, counts, origin_um = rasterise(fragment_um, centres_um, _STEP_UM, margin=len(_GAP))
    inside, sigma = tissue > 0, SMOOTHING_UM / _STEP_UM
    # Dividing by the smoothed tissue keeps the density up at the fragment's edge.
    density = smooth(counts, sigma)[inside] / smooth(tissue, sigma)[inside] / (_STEP_MM2 * recall)
    edge, cut = _levels(density)
    cut_per_element = cut * recall * _STEP_MM2

    found: list[Aggregate] = []
    taken = np.zeros(inside.shape, np.uint8)
    # Where the outline at `edge` takes in so much loose infiltrate that it fails, try its core.
    for level in sorted({edge, cut}):
        dense = np.zeros_like(inside)
        dense[inside] = density >= level
        for contour, window, depth in _regions(dense):
            _, radius, _, (x, y) = cv2.minMaxLoc(depth)
            rows, columns = np.ogrid[: depth.shape[0], : depth.shape[1]]
            circle = np.sqrt((columns - x) ** 2 + (rows - y) ** 2) < radius
            seen, area = int(counts[window][circle].sum()), int(tissue[window][circle].sum())
            if seen < max(_LEAST_CELLS * recall, cut_per_element * area) or taken[window][y, x]:
                continue
            if not _beyond_chance(seen, area, len(centres_um), len(density), cut_per_element):
                continue
            taken[window] |= depth > 0
            across_um, down_um = origin_um + _STEP_UM * np.array(
                [window[1].start + x, window[0].start + y]
            )
            radial_count = round(math.sqrt(seen / recall / math.pi))
            found.append(
                Aggregate(
                    centre_um=(float(across_um), float(down_um)),
                    radius_um=(radius - 0.5) * _STEP_UM,
                    cell_count=round(seen / recall),
                    radial_count=radial_count,
                    grade=grade_aggregate(radial_count),
                    outline_um=_outline(origin_um + _STEP_UM * contour[:, 0]),
                )
            )
    return sorted(found, key=lambda aggregate: -aggregate.cell_count)


def _levels(density: Floats) -> tuple[float, float]:
    """The density at which a region is outlined, and the one that its circle must average."""
    set_aside = min(LARGEST_AGGREGATE_MM2 / (len(density) * _STEP_MM2), 0.9)
    sparse, median = np.quantile(density, [(1 - set_aside) / 2, 0.5])
    background = sparse if sparse <= QUIET_PER_MM2 else median
    cut = float(np.clip(2 * background, *CUT_PER_MM2))
    # The loosest lymphoid tissue is little denser than the cut, which would fray it. Its true edge
    # lies about half-way down to the stroma.
    stroma = density[density < cut]
    above_stroma = min(1.7 * stroma.mean(), 2.5 * sparse) if len(stroma) else cut
    return float(np.clip(above_stroma, _LOWEST_EDGE_PER_MM2, cut)), cut


def _regions(dense: Bools) -> Iterator[tuple[Ints, tuple[slice, slice], Floats]]:
    """Each region's contour, its window of the grid, and the distance to its edge there.

    Small gaps are closed, and holes such as a vessel or a germinal centre are filled. A hole that
    makes up half of a region is stroma with a band around it, and stays.
    """
    closed = cv2.morphologyEx(dense.astype(np.uint8), cv2.MORPH_CLOSE, _GAP)
    contours, hierarchy = cv2.findContours(closed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour) for contour in contours]
    parents = hierarchy[0, :, 3].tolist() if contours else []
    hollows = {
        parent: contours[hole]
        for hole, parent in enumerate(parents)
        if parent >= 0 and 2 * areas[hole] > areas[parent]
    }
    # Larger regions come first, so that an island in a filled hole is known to be part of one.
    for index in np.argsort(areas)[::-1].tolist():
        if parents[index] >= 0 or areas[index] < _SPECK:
            continue
        left, top, width, height = cv2.boundingRect(contours[index])
        box = Box(left, top, left + width, top + height).grown(1)
        region: Bytes = np.zeros((box.height, box.width), np.uint8)
        rings = [contours[index], *([hollows[index]] if index in hollows else [])]
        cv2.fillPoly(region, rings, 1, offset=(-box.left, -box.top))
        window = slice(box.top, box.bottom), slice(box.left, box.right)
        depth = cv2.distanceTransform(region, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        # Its last digit varies between runs, but its square is a whole number.
        exact = np.sqrt(np.rint(np.square(depth, dtype=np.float64)))
        yield np.asarray(contours[index]), window, exact


def _beyond_chance(seen: int, area: int, total: int, total_area: int, cut: float) -> bool:
    """Whether a circle is denser than the rest of its fragment, or than the cut, by more than the
    densest circle of a random infiltrate would be. Areas are in elements of the grid."""
    rest_area = max(total_area - area, 1)
    rest = max(total - seen, 1) / rest_area
    # The root of a Poisson count has an SD of ½, whatever its mean.
    over_rest = (math.sqrt(seen) - math.sqrt(rest * area)) / math.sqrt(1 + area / rest_area)
    over_cut = math.sqrt(seen) - math.sqrt(cut * area)
    chance_sd = math.sqrt(2 * math.log(math.e * total_area / area))
    return 2 * max(over_rest, over_cut) >= chance_sd + CHANCE_MARGIN_SD


def _outline(corners_um: Floats) -> shapely.Polygon:
    """A contour joins the centres of the outermost elements, half a step inside the edge."""
    band = shapely.LinearRing(corners_um).buffer(_STEP_UM / 2, quad_segs=2)
    return shapely.Polygon(band.exterior)
