"""Compact nodules of closely packed lymphocytes in one fragment, and their Birmingham grades.

Packing is the share of the tissue that nuclei cover. Unlike a count per mm², it does not depend on
how far a laboratory's processing shrinks the cells. Crowded and crushed lymphocytes are often given
another type, so every nucleus adds to the lymphoid score: it is the packing of all nuclei plus that
of the lymphocytes.
"""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Bools, Floats
from pathotyper.stages.reporting.rasters import rasterise, smooth

GRADE_RADIAL_COUNTS = (6, 10, 20)
"""The least radial cell count of grades 1, 2 and 3."""

SMOOTHING_UM = 15
CORE_SCORE = 0.45
"""The heaviest diffuse infiltrate reaches it only in specks."""
LEAST_LYMPHOID_SHARE = 0.2
"""Of the nuclei's area. Epithelium and tumours may be as crowded as an aggregate."""
GRADE_1_LYMPHOID_SHARE = 0.3
"""So small a nodule has no germinal centre, and looks most like epithelium that was grazed."""
MANTLE_UM = 45
"""Crowded nuclei of any type belong to a core that is this close."""
CROWDED_PACKING, USUAL_PACKING = 0.27, 0.38
"""An edge lies half-way from a fragment's median packing to the second, which is an aggregate's.
It need never reach more than the first."""
LEAST_CONTRAST = 1.85
"""Of an aggregate's score over that of the tissue around it."""
SCORE_NEEDED = (0.44, 0.62)
"""Limits on the score that this asks for. Solid lymphoid tissue needs no contrast."""
SURROUND_UM = 75
STRAND_UM = 30
"""Half the width of a strand between glands or fibres, which is no part of a nodule."""
VESSEL_UM = 90
"""The radius of the largest hole that is part of an aggregate though it is not crowded."""
NECK_SHARE = 0.75
"""Nodules that touch are two if they narrow between them to this share of the smaller's width."""

_STEP_UM = 7.5
_LEAST_CELLS = math.pi * (GRADE_RADIAL_COUNTS[0] - 0.5) ** 2


@dataclass(frozen=True)
class Aggregate:
    """A nodule, graded by the largest circle that fits in it."""

    centre_um: tuple[float, float]
    radius_um: float
    cell_count: int
    """Nuclei of any type in that circle."""
    radial_count: int
    """Cells between the centre and the edge: √(cell_count / π), rounded."""
    grade: int
    outline_um: shapely.Polygon


def grade_aggregate(radial_count: int) -> int:
    """Return the Birmingham grade, from the cells between centre and edge, or 0 for too few.

    >>> [grade_aggregate(count) for count in (5, 6, 9, 10, 19, 20)]
    [0, 1, 1, 2, 2, 3]
    """
    return bisect.bisect_right(GRADE_RADIAL_COUNTS, radial_count)


class _Maps(NamedTuple):
    """A fragment, or a window of it, on a grid of `_STEP_UM`."""

    tissue: Floats
    counts: Floats
    covered: Floats
    """The share of each element that nuclei cover, each put wholly at its centre."""
    lymphoid: Floats
    """The same, of lymphocytes."""

    def within(self, window: tuple[slice, ...]) -> "_Maps":
        return _Maps(*(grid[window] for grid in self))

    def score(self, where: Bools) -> float:
        return float((self.covered + self.lymphoid)[where].sum() / max(self.tissue[where].sum(), 1))


def find_aggregates(
    centres_um: Floats, areas_um2: Floats, is_lymphocyte: Bools, fragment_um: BaseGeometry
) -> list[Aggregate]:
    """Return a fragment's aggregates, largest first, from all of its nuclei."""
    if len(centres_um) < _LEAST_CELLS or fragment_um.is_empty:
        return []
    raster = rasterise(fragment_um, _STEP_UM, margin=_elements(SURROUND_UM))
    shares = areas_um2 / _STEP_UM**2
    covered, lymphoid = (raster.total(centres_um, s) for s in (shares, shares * is_lymphocyte))
    maps = _Maps(raster.tissue, raster.total(centres_um), covered, lymphoid)
    packed = _packed_tissue(maps)

    found = []
    for window, nodule, circle, (row, column), radius in _nodules(packed):
        near = maps.within(window)
        around = _grown(nodule, SURROUND_UM) & ~packed[window]
        cell_count = int(near.counts[circle].sum())
        radial_count = round(math.sqrt(cell_count / math.pi))
        grade = grade_aggregate(radial_count)
        share = GRADE_1_LYMPHOID_SHARE if grade == 1 else LEAST_LYMPHOID_SHARE
        is_lymphoid = near.lymphoid[nodule].sum() >= share * near.covered[nodule].sum()
        if not (grade and is_lymphoid and _stands_out(near, nodule, circle, around)):
            continue
        corner_um = raster.origin_um + _STEP_UM * np.array([window[1].start, window[0].start])
        across_um, down_um = corner_um + _STEP_UM * np.array([column, row])
        found.append(
            Aggregate(
                centre_um=(float(across_um), float(down_um)),
                radius_um=radius * _STEP_UM,
                cell_count=cell_count,
                radial_count=radial_count,
                grade=grade,
                outline_um=_outline(nodule, corner_um),
            )
        )
    return sorted(found, key=lambda aggregate: -aggregate.cell_count)


def _stands_out(maps: _Maps, nodule: Bools, circle: Bools, around: Bools) -> bool:
    """A loose mantle lowers the nodule's score, and a germinal centre its circle's."""
    needed = np.clip(LEAST_CONTRAST * maps.score(around), *SCORE_NEEDED)
    return bool(max(maps.score(nodule), maps.score(circle)) >= needed)


def _packed_tissue(maps: _Maps) -> Bools:
    """Return the cores of packed lymphocytes, with their mantles, vessels and germinal centres."""
    sigma, inside = SMOOTHING_UM / _STEP_UM, maps.tissue > 0
    # Dividing by the smoothed tissue keeps the packing up at the fragment's edge.
    tissue, covered, lymphoid = (
        smooth(g, sigma) for g in (maps.tissue, maps.covered, maps.lymphoid)
    )
    cores = inside & (covered + lymphoid >= CORE_SCORE * tissue)
    cores &= lymphoid >= LEAST_LYMPHOID_SHARE * covered
    edge = (np.median(covered[inside] / tissue[inside]) + USUAL_PACKING) / 2
    crowded = inside & (covered >= min(edge, CROWDED_PACKING) * tissue)
    packed = cores | (crowded & _grown(cores, MANTLE_UM))
    packed = ~_grown(~_grown(packed, SMOOTHING_UM), SMOOTHING_UM)  # closes cracks

    # Gap 0 is the packed tissue, and the margin makes gap 1 the outside.
    gaps, count = ndimage.label(~packed)
    sizes = np.bincount(gaps.ravel(), minlength=count + 1)
    is_filled = sizes <= math.pi * _elements(VESSEL_UM) ** 2
    is_filled |= np.bincount(gaps[crowded], minlength=count + 1) > sizes / 2
    is_filled[:2] = True, False
    return _grown(~_grown(~is_filled[gaps], STRAND_UM), STRAND_UM)


class _Nodule(NamedTuple):
    window: tuple[slice, slice]
    mask: Bools
    circle: Bools
    """The largest that fits in it. All but the window are relative to the window, in elements."""
    centre: tuple[int, int]
    radius: float


def _nodules(packed: Bools) -> Iterator[_Nodule]:
    """Yield each widest place of the packed tissue, with what lies within twice its radius.

    One that is under half as wide as another of its region is a bulge of that.
    """
    depth = cv2.distanceTransform(packed.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # Its last digit varies between runs, but its square is a whole number.
    depth = np.sqrt(np.rint(np.square(depth, dtype=np.float64)))
    regions, free = ndimage.label(packed)[0], packed.copy()
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        own = np.where(regions[box] == number, depth[box], 0)
        rows, columns = np.nonzero(own >= own.max() / 2)
        order = np.argsort(-own[rows, columns], kind="stable")
        places = np.column_stack([rows + box[0].start, columns + box[1].start])[order]
        while len(places):
            row, column = int(places[0, 0]), int(places[0, 1])
            radius = float(depth[row, column])
            places = places[np.hypot(*(places - places[0]).T) >= 2 * radius]
            reach = math.ceil(2 * radius) + _elements(SURROUND_UM)
            top, left = max(row - reach, 0), max(column - reach, 0)
            window = slice(top, row + reach + 1), slice(left, column + reach + 1)
            centre, near = (row - top, column - left), depth[window]
            down, across = np.ogrid[: near.shape[0], : near.shape[1]]
            away = np.hypot(down - centre[0], across - centre[1])
            is_widest = near[_part_at(near >= NECK_SHARE * radius, centre)].max() == radius
            if is_widest and free[window][away < radius / 2].all():
                mask = _part_at(free[window] & (away < 2 * radius), centre)
                free[window] &= ~mask
                yield _Nodule(window, mask, away < radius, centre, radius)


def _part_at(mask: Bools, place: tuple[int, int]) -> Bools:
    parts = ndimage.label(mask)[0]
    return np.asarray(parts == parts[place])


def _elements(length_um: float) -> int:
    return round(length_um / _STEP_UM)


def _grown(mask: Bools, by_um: float) -> Bools:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _elements(by_um) + 1,) * 2)
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc) > 0)


def _outline(mask: Bools, corner_um: Floats) -> shapely.Polygon:
    """A contour joins the centres of the outermost elements, half a step inside the edge."""
    (contour,), _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    line = shapely.LineString(corner_um + _STEP_UM * np.r_[contour, contour[:1]][:, 0])
    return shapely.Polygon(line.simplify(0).buffer(_STEP_UM / 2, quad_segs=2).exterior)
