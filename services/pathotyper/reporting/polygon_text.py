"""Many small polygons as GeoJSON text. GEOS alone would take a third of the report's time."""

import numpy as np
import shapely
from numpy.typing import NDArray

from pathotyper.arrays import Geometries

_ZERO, _SPACE = ord("0"), ord(" ")


def polygon_texts(polygons: Geometries) -> NDArray[np.object_]:
    """The GeoJSON geometry of each polygon, which must have no holes.

    Coordinates in whole tenths are printed all at once, padded with spaces to one width.

    >>> polygon_texts(np.array([shapely.Polygon([(0, 0), (12.5, 0), (0, 3)])]))[0]
    '{"type":"Polygon","coordinates":[[[ 0.0, 0.0],[12.5, 0.0],[ 0.0, 3.0],[ 0.0, 0.0]]]}'
    """
    vertices, owners = shapely.get_coordinates(polygons, return_index=True)
    tenths = np.rint(np.maximum(vertices, 0) * 10).astype(np.uint32)
    digits = len(str(tenths.max() // 10))
    number = b" " * digits + b".0"
    rows = np.tile(np.frombuffer(b"[%b,%b]," % (number, number), np.uint8), (len(tenths), 1))
    numbers = rows[:, 1:-1].reshape(len(rows), 2, -1)
    left = tenths
    for place in (digits + 1, *reversed(range(digits))):
        higher = left // 10
        digit = (left - 10 * higher + _ZERO).astype(np.uint8)
        numbers[..., place] = digit if place >= digits - 1 else np.where(left, digit, _SPACE)
        left = higher
    rows[shapely.get_num_coordinates(polygons).cumsum() - 1, -1] = ord("\n")
    rings = np.array(rows.tobytes().decode().split("\n")[:-1], dtype=object)
    texts = '{"type":"Polygon","coordinates":[[' + rings + "]]}"
    inexact = np.unique(owners[np.flatnonzero(tenths / 10 != vertices) // 2])
    texts[inexact] = shapely.to_geojson(polygons[inexact])
    return np.asarray(texts)
