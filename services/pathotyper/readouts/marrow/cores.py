"""The cores of a tissue microarray, each named by its place in the grid: A1 is at the top left."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Floats, Geometries, Ints

DIAMETERS_UM = (400, 3500)
_CRACK_UM = 60
_ROUNDNESS = 0.7
"""The least share of its enclosing circle that a whole core's hull fills. A square's is 0.64."""
_WHOLE = (0.75, 1.25)
"""A whole core's diameter, as a share of the usual one."""
_MIN_WHOLE_SHARE = 0.3
"""Of the tissue's area. The rest may be torn."""
_MOST_ASTRAY = 0.25
"""How far the median core may lie from its place, as a share of its diameter."""
_CRUMB = 0.05
"""Less tissue than this share of a whole core's is debris, where a core fell off or beside one."""


def find_cores(fragments_um: Sequence[BaseGeometry]) -> dict[str, list[int]]:
    """Return the indices of each core's fragments, in reading order.

    It is empty if there is no array. Fragments that are debris, or that reach over several places,
    belong to no core.
    """
    fragments = np.array(fragments_um, object)
    pieces, hulls = _joined(shapely.convex_hull(fragments))
    if len(hulls) < 2:
        return {}
    areas, widths = shapely.area(hulls), 2 * shapely.minimum_bounding_radius(hulls)
    is_round = areas >= _ROUNDNESS * np.pi * widths**2 / 4
    is_round &= (widths >= DIAMETERS_UM[0]) & (widths <= DIAMETERS_UM[1])
    if not is_round.any():
        return {}
    diameter = float(np.median(widths[is_round]))
    whole = is_round & (widths >= _WHOLE[0] * diameter) & (widths <= _WHOLE[1] * diameter)
    if whole.sum() < 2 or areas[whole].sum() < _MIN_WHOLE_SHARE * areas.sum():
        return {}

    x, y = shapely.get_coordinates(shapely.centroid(hulls)).T
    centres = (x + 1j * y) * np.exp(-1j * _tilt((x + 1j * y)[whole]))
    lines = [_lines(axis[whole], diameter) for axis in (centres.imag, centres.real)]
    pitch = min((_pitch(each) for each in lines if len(each) > 1), default=diameter)
    places = np.column_stack(
        [
            _place(axis, own, _pitch(own) if len(own) > 1 else pitch)
            for axis, own in zip((centres.imag, centres.real), lines, strict=True)
        ]
    )
    nodes = np.rint(places).astype(int)
    astray = np.median(np.abs(places - nodes)[whole].max(axis=1)) * pitch
    if astray > _MOST_ASTRAY * diameter or len(np.unique(nodes[whole], axis=0)) < whole.sum():
        return {}

    fits = widths <= diameter + pitch / 2
    taken, owner = np.unique(nodes, axis=0, return_inverse=True)
    kept = np.flatnonzero(np.bincount(owner, areas * fits) >= _CRUMB * np.median(areas[whole]))
    # Cores that touch are not measured, but they hold their rows and columns.
    first = np.vstack([taken[kept], nodes[~fits]]).min(axis=0)
    return {
        core_name(*(taken[node] - first)): np.flatnonzero(((owner == node) & fits)[pieces]).tolist()
        for node in kept
    }


def core_name(row: int, column: int) -> str:
    """Return the name of the core at a row and column of the grid.

    >>> core_name(0, 0), core_name(2, 11), core_name(26, 0)
    ('A1', 'C12', 'AA1')
    """
    more, last = divmod(row, len(ascii_uppercase))
    return f"{core_name(more - 1, 0)[:-1] if more else ''}{ascii_uppercase[last]}{column + 1}"


def _joined(hulls: Geometries) -> tuple[Ints, Geometries]:
    """Which piece each fragment is of, and the pieces' hulls. Only a crack parts one piece."""
    near = np.zeros((len(hulls), len(hulls)), bool)
    near[tuple(shapely.STRtree(hulls).query(hulls, "dwithin", _CRACK_UM))] = True
    count, pieces = connected_components(near)
    joined = [shapely.GeometryCollection(list(hulls[pieces == each])) for each in range(count)]
    return pieces, shapely.convex_hull(np.array(joined, object))


def _tilt(centres: Floats) -> float:
    """Of the grid, in radians: the usual bearing of the nearest core, modulo a right angle."""
    steps = centres[:, None] - centres
    np.fill_diagonal(steps, np.inf)
    nearest = steps[np.arange(len(steps)), np.abs(steps).argmin(axis=1)]
    return float(np.median(np.angle(nearest**4)) / 4)


def _lines(positions: Floats, diameter: float) -> Floats:
    """Where the rows, or the columns, of whole cores lie."""
    ordered = np.sort(positions)
    breaks = np.flatnonzero(np.diff(ordered) > diameter / 2) + 1
    return np.array([line.mean() for line in np.split(ordered, breaks)])


def _pitch(lines: Floats) -> float:
    gaps = np.diff(lines)
    return float(np.median(gaps[gaps < 1.5 * gaps.min()]))


def _place(positions: Floats, lines: Floats, pitch: float) -> Floats:
    """In steps of the grid from its first line. An empty line between two others is counted."""
    numbers = np.cumsum([0, *np.rint(np.diff(lines) / pitch)])
    beyond = positions - positions.clip(lines[0], lines[-1])
    return np.asarray(np.interp(positions, lines, numbers) + beyond / pitch)
