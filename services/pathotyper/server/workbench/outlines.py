"""Every cell's outline as steps from its centre, in a copy from which a request only gathers."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathotyper.core.arrays import Ints
from pathotyper.server.workbench.copies import cached, mapped
from pathotyper.server.workbench.scenes import ReportedScene

_STEPS_PER_PX = 10
"""As fine as `cells.parquet` has its outlines."""
_BATCH_CELLS = 2000
_WKB_HEADER_BYTES, _CORNER = 13, np.dtype("(2,)<f8")
_STARTS, _STEPS = "starts", "steps"


def read_outlines(source: ReportedScene, rows: Ints) -> tuple[Ints, NDArray[np.uint32]]:
    """Return the number of corners of these rows' outlines, and all their corners in turn.

    A corner is two int16, in tenths of a pixel from its cell's centre.
    """
    name = f"corners-{source.version}"
    with cached(source.records, source.biopsy_id, name, partial(_copy, source)) as folder:
        starts = mapped(folder / _STARTS, np.dtype(np.int64))
        counts = starts[rows + 1] - starts[rows]
        shifts = np.repeat(starts[rows] - (counts.cumsum() - counts), counts)
        return counts, mapped(folder / _STEPS, np.dtype("<u4"))[shifts + np.arange(len(shifts))]


def _copy(source: ReportedScene, folder: Path) -> None:
    import pyarrow.compute as pc

    counts: list[Ints] = [np.zeros(1, np.int64)]
    batches = source.files.cells().iter_batches(
        _BATCH_CELLS, columns=["x", "y", "outline"], use_threads=False
    )
    with (folder / _STEPS).open("wb") as file:
        for batch in batches:
            # Each is one ring, so its corners are all that follows the header.
            rings: Any = pc.binary_slice(batch["outline"], _WKB_HEADER_BYTES, 2**31 - 1)
            size_bytes = np.asarray(np.from_dlpack(pc.binary_length(rings)), np.int64)
            counts.append(size_bytes // _CORNER.itemsize)
            corners = np.frombuffer(rings.buffers()[2], _CORNER, int(counts[-1].sum()))
            centres = np.column_stack([np.from_dlpack(batch[axis]) for axis in "xy"])
            # As float32, which is how the page gets them.
            steps = corners - centres.astype(np.float32).repeat(counts[-1], axis=0)
            file.write(np.rint(steps * _STEPS_PER_PX).astype("<i2").tobytes())
    np.concatenate(counts).cumsum().tofile(folder / _STARTS)
