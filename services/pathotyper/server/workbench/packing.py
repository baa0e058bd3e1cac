"""Cells as little-endian arrays, end to end. `static/viewer/cell-data.js` reads them."""

import numpy as np
from numpy.typing import NDArray

from pathotyper.core.arrays import Ints
from pathotyper.geometry import Extent
from pathotyper.server.workbench.places import Places

_STEPS_PER_SIDE = 2**16 - 1


def pack_dots(places: Places, extent: Extent) -> bytes:
    """Pack cells at five bytes each: x and y as uint16 shares of the scene's sides, then types."""
    shares = np.array([places["x"] / extent.width_px, places["y"] / extent.height_px]).clip(0, 1)
    return bytes(
        np.rint(shares * _STEPS_PER_SIDE).astype("<u2").tobytes() + places["type"].tobytes()
    )


def pack_outlines(places: Places, counts: Ints, corners: NDArray[np.uint32]) -> bytes:
    """Pack the number of cells; their ids, centres and corner counts; the corners; the types."""
    arrays = (
        np.array([len(places)], "<u4"),
        places["cell_id"].astype("<u4"),
        np.column_stack([places["x"], places["y"]]).astype("<f4"),
        counts.astype("<u4"),
        corners,
        places["type"],
    )
    return b"".join(array.tobytes() for array in arrays)
