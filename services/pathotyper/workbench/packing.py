"""Cells as little-endian arrays, end to end. `static/viewer/cell-data.js` reads them."""

import numpy as np
import shapely

from pathotyper.arrays import Geometries
from pathotyper.geometry import Extent
from pathotyper.workbench.places import Places

_STEPS_PER_PX = 10
"""As fine as `cells.parquet` has its outlines."""
_STEPS_PER_SIDE = 2**16 - 1


def pack_dots(places: Places, extent: Extent) -> bytes:
    """Five bytes a cell: x and y as uint16 shares of the scene's sides, then the types."""
    shares = np.array([places["x"] / extent.width_px, places["y"] / extent.height_px]).clip(0, 1)
    return bytes(
        np.rint(shares * _STEPS_PER_SIDE).astype("<u2").tobytes() + places["type"].tobytes()
    )


def pack_outlines(places: Places, outlines: Geometries) -> bytes:
    """The number of cells; their ids, centres and numbers of corners; the corners; the types.

    A corner is two int16, in tenths of a pixel from its cell's centre.
    """
    rings = shapely.get_exterior_ring(outlines)
    corners, owners = shapely.get_coordinates(rings, return_index=True)
    centres = np.column_stack([places["x"], places["y"]]).astype("<f4")
    steps = np.rint((corners - centres[owners]) * _STEPS_PER_PX).clip(-(2**15), 2**15 - 1)
    arrays = (
        np.array([len(places)], "<u4"),
        places["cell_id"].astype("<u4"),
        centres,
        np.bincount(owners, minlength=len(places)).astype("<u4"),
        steps.astype("<i2"),
        places["type"],
    )
    return b"".join(array.tobytes() for array in arrays)
