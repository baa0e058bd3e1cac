"""From a slide's connected pieces of tissue to its numbered fragments."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from pathotyper.analysis import Fragment
from pathotyper.analysis.review import DecidedArea
from pathotyper.core.arrays import Geometries
from pathotyper.geometry import UM2_PER_MM2

CRUMB_MM2 = 0.2
"""A disc of half a millimetre, which is less than any forceps or needle takes."""
CRUMB_SHARE = 0.1
"""Of the slide's largest piece. Where every piece is small, as in a field, none is a crumb."""
CRUMB_REACH_UM = 200.0
"""A crumb this close to a fragment is a part of it, such as a villus that was cut across."""

Pieces = Sequence[shapely.MultiPolygon]
"""Those of one scene, in micrometres."""


def absorb_crumbs(scenes: Sequence[Pieces], excluded: Sequence[DecidedArea] = ()) -> list[Pieces]:
    """Join each crumb to the nearest fragment within reach, and leave out the other crumbs.

    Tissue that a reviewer has `excluded` joins only its like. Its stray crumbs stay fragments,
    because only a fragment can be excluded.
    """
    largest_um2 = max((piece.area for pieces in scenes for piece in pieces), default=0)
    least_um2 = min(CRUMB_MM2 * UM2_PER_MM2, CRUMB_SHARE * largest_um2)
    found: list[Pieces] = []
    for scene, pieces in enumerate(np.array(each, object) for each in scenes):
        areas = [area for area in excluded if area.scene == scene]
        is_excluded = np.array([any(a.covers(piece) for a in areas) for piece in pieces], bool)
        counted, _ = _absorb(pieces[~is_excluded], least_um2)
        found.append([*counted, *itertools.chain(*_absorb(pieces[is_excluded], least_um2))])
    return found


def _absorb(pieces: Geometries, least_um2: float) -> tuple[Pieces, Pieces]:
    """Return the fragments with their crumbs, and the crumbs that are near none."""
    is_crumb = shapely.area(pieces) < least_um2
    fragments, crumbs = pieces[~is_crumb], pieces[is_crumb]
    parts = [list(fragment.geoms) for fragment in fragments]
    nearest = shapely.STRtree(fragments).query_nearest(crumbs, CRUMB_REACH_UM, all_matches=False)
    for crumb, fragment in nearest.T:
        parts[fragment] += crumbs[crumb].geoms
    return list(map(shapely.MultiPolygon, parts)), list(np.delete(crumbs, nearest[0]))


def number_fragments(
    scenes: Sequence[Pieces], earlier: Sequence[Fragment] = ()
) -> tuple[Fragment, ...]:
    """Number a slide's fragments from 1, scene by scene and in reading order.

    A fragment on the tissue of an `earlier` one keeps that number, and no other gets it.
    """
    fresh = itertools.count(max((each.number for each in earlier), default=0) + 1)
    fragments = []
    for scene, pieces in enumerate(scenes):
        ordered = _in_reading_order(pieces)
        kept = _kept_numbers(ordered, [each for each in earlier if each.scene == scene])
        for index, piece in enumerate(ordered):
            number, area_mm2 = kept.get(index) or next(fresh), piece.area / UM2_PER_MM2
            fragments.append(
                Fragment(number=number, scene=scene, area_mm2=area_mm2, outline_wkb=piece.wkb)
            )
    return tuple(sorted(fragments, key=lambda fragment: fragment.number))


def _in_reading_order(pieces: Pieces) -> Pieces:
    """Sort pieces into rows, and each row from the left.

    From the largest down, a piece joins a row whose first piece spans a third of its height,
    or starts one.
    """
    rows: dict[tuple[float, float], list[shapely.MultiPolygon]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: -piece.area):
        _, top, _, bottom = piece.bounds
        shared = {row: min(row[1], bottom) - max(row[0], top) for row in rows}
        spanning = [row for row in rows if shared[row] >= (bottom - top) / 3]
        rows[max(spanning, key=shared.__getitem__, default=(top, bottom))].append(piece)
    return [
        piece
        for row in sorted(rows, key=sum)
        for piece in sorted(rows[row], key=lambda piece: piece.centroid.x)
    ]


def _kept_numbers(pieces: Pieces, earlier: Sequence[Fragment]) -> dict[int, int]:
    """Return earlier numbers by piece. Of two claims, the one that shares more tissue wins."""
    now = np.array(pieces, object)
    before = np.array([shapely.from_wkb(each.outline_wkb) for each in earlier], object)
    pairs = shapely.STRtree(before).query(now)
    shared_um2 = shapely.area(shapely.intersection(now[pairs[0]], before[pairs[1]]))
    kept: dict[int, int] = {}
    for area_um2, piece, old in sorted(zip(shared_um2, *pairs.tolist(), strict=True), reverse=True):
        if area_um2 and earlier[old].number not in kept.values():
            kept.setdefault(piece, earlier[old].number)
    return kept
