"""A scene's blocks, joined as polygons. Memory follows the length of outlines, not their span."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.arrays import Bools, Bytes, Geometries
from pathotyper.bundles import TissueManifest
from pathotyper.geometry import Frame
from pathotyper.segmentation.fragments import group_fragments
from pathotyper.segmentation.tracing import polygons_of, trace
from pathotyper.workspace import UNREADABLE

MAX_HOLLOW_UM2 = 31_500.0
"""The inside of the largest fat cell, 200 µm across."""
MIN_WALL_SHARE = 0.4
"""Of a hole's outline, for the hole to be a fat cell. One cut by an image's corner has 0.44."""
WALL_SAMPLE_UM = 4.0


class SceneMap(NamedTuple):
    """Everything is in micrometres, and follows the edges of the labels' elements."""

    by_class: dict[str, shapely.MultiPolygon]
    """For every class but the background."""
    unreadable: shapely.MultiPolygon
    fragments: list[shapely.MultiPolygon]


def map_scene(
    blocks: Iterable[tuple[Frame, Bytes]], window_um: BaseGeometry, manifest: TissueManifest
) -> SceneMap:
    """Join the classes of blocks' cores, and cut them to the part of the scene to analyse."""
    codes = {name: code for code, name in enumerate(manifest.classes)}
    del codes[manifest.background]
    traced: dict[int, list[BaseGeometry]] = {code: [] for code in (*codes.values(), UNREADABLE)}
    for frame, classes in blocks:
        origin_um = (frame.core.left * frame.mpp, frame.core.top * frame.mpp)
        step_um = frame.core.width * frame.mpp / classes.shape[1]
        for code, polygons in traced.items():
            polygons += trace(classes == code, origin_um, step_um)

    def joined(code: int) -> shapely.MultiPolygon:
        return _multipolygon(shapely.union_all(traced.pop(code)).intersection(window_um))

    by_class = {name: joined(code) for name, code in codes.items()}
    unreadable = joined(UNREADABLE)
    for name in manifest.hollow:
        if not by_class[name].is_empty:
            gaps = window_um.difference(shapely.union_all([*by_class.values(), unreadable]))
            by_class[name] = fill_cells(by_class[name], polygons_of(gaps))

    analysed = shapely.union_all([by_class[name] for name in manifest.analysed])
    obscured = shapely.union_all([unreadable, *(by_class[name] for name in manifest.excluded)])
    fragments = group_fragments(polygons_of(analysed), polygons_of(obscured))
    return SceneMap(by_class, unreadable, fragments)


def fill_cells(walls_um: BaseGeometry, gaps_um: Geometries) -> shapely.MultiPolygon:
    """`walls_um`, with the gaps that are small enough and walled enough to be inside its cells."""
    small = gaps_um[shapely.area(gaps_um) <= MAX_HOLLOW_UM2]
    points, gap = shapely.get_coordinates(
        shapely.segmentize(small, WALL_SAMPLE_UM), return_index=True
    )
    shapely.prepare(walls_um)
    on_wall = shapely.intersects_xy(walls_um, points[:, 0], points[:, 1])
    walled: Bools = np.bincount(gap, weights=on_wall) >= MIN_WALL_SHARE * np.bincount(gap)
    return _multipolygon(walls_um.union(shapely.union_all(small[walled])))


def _multipolygon(geometry: BaseGeometry) -> shapely.MultiPolygon:
    return shapely.MultiPolygon(list(polygons_of(geometry)))
