"""Cells' outlines in slide pixels, as WKB and as GeoJSON text.

The report runs on one core while the others wait, and through GEOS this was half of its time.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathotyper.analysis.cells.outlines import CLEARANCE_PX, Outlines
from pathotyper.core.arrays import Bytes, Ints
from pathotyper.core.kernels import kernel
from pathotyper.geometry import PixelSize

_WKB_OPENING = bytes.fromhex("000000 01 03000000 01000000")
"""After three spare bytes: little-endian, a polygon, one ring. Its number of vertices follows."""
_SPARE_BYTES = 3
_ZERO, _POINT, _COMMA, _OPEN, _CLOSE, _NEWLINE = b"0.,[]\n"


class Rings(NamedTuple):
    """Ring i is `steps[offsets[i]:offsets[i + 1]]`: (x, y) rows, the first not repeated."""

    steps: Ints
    """Slide pixels, times 10 to the power of `decimals`."""
    offsets: Ints
    decimals: int

    def wkb(self) -> list[bytes]:
        """Return each ring as a WKB polygon."""
        # A row of 16 bytes for each vertex, one more to close each ring, and one for its header.
        edges = self.offsets + 2 * np.arange(len(self.offsets))
        rows = np.empty((edges[-1], 2), "<f8")
        _lay_out(self.steps, self.offsets, 10.0**self.decimals, rows)
        words = rows.view("<u4")
        words[edges[:-1], :3] = np.frombuffer(_WKB_OPENING, "<u4")
        words[edges[:-1], 3] = np.diff(self.offsets) + 1
        data = rows.tobytes()
        return [data[start + _SPARE_BYTES : end] for start, end in pairwise((16 * edges).tolist())]

    def texts(self) -> list[bytes]:
        """Return each ring's positions in JSON.

        >>> Rings(np.array([(0, 0), (125, 0), (0, 30)]), np.array([0, 3]), decimals=1).texts()
        [b'[0.0,0.0],[12.5,0.0],[0.0,3.0],[0.0,0.0]']
        """
        digits = max(len(str(self.steps.max(initial=0))), self.decimals + 1)
        longest = 2 * digits + len("[.,.],")
        text = np.empty(longest * (len(self.steps) + len(self.offsets)), np.uint8)
        start = _print(self.steps, self.offsets, self.decimals, text)
        return text[start:].tobytes().split(b"\n")[:-1]


def slide_rings(outlines_um: Outlines, pixel_size: PixelSize, working_mpp: float) -> Rings:
    """Convert outlines to slide pixels, rounded within their clearance so that each stays valid."""
    decimals = max(1, math.ceil(math.log10(max(pixel_size) / working_mpp / CLEARANCE_PX) - 1e-9))
    steps = np.empty(outlines_um.vertices.shape, np.int64)
    for axis, size_um in enumerate(pixel_size):  # NumPy is slow along rows of two
        steps[:, axis] = np.rint(outlines_um.vertices[:, axis] / size_um * 10**decimals)
    return Rings(np.maximum(steps, 0, out=steps), outlines_um.offsets.astype(np.int64), decimals)


@kernel
def _lay_out(steps: Ints, offsets: Ints, per_px: float, rows: np.ndarray) -> None:
    for ring in range(len(offsets) - 1):
        first, end = offsets[ring], offsets[ring + 1]
        for place in range(first, end + 1):
            vertex, row = place if place < end else first, place + 2 * ring + 1
            rows[row, 0], rows[row, 1] = steps[vertex, 0] / per_px, steps[vertex, 1] / per_px


@kernel
def _print(steps: Ints, offsets: Ints, decimals: int, text: Bytes) -> int:
    """Write a line for each ring, and return where they start. It works back from the end of
    `text`, since division gives a number's last digit first."""
    at = len(text)
    for ring in range(len(offsets) - 2, -1, -1):
        first, end = offsets[ring], offsets[ring + 1]
        for place in range(end, first - 1, -1):
            vertex = place if place < end else first
            at -= 2
            text[at], text[at + 1] = _CLOSE, _COMMA if place < end else _NEWLINE
            for axis in (1, 0):
                left, written = np.uint64(steps[vertex, axis]), 0
                while left or written <= decimals:
                    if written == decimals:
                        at -= 1
                        text[at] = _POINT
                    at -= 1
                    text[at] = _ZERO + np.uint8(left % np.uint64(10))
                    left //= np.uint64(10)
                    written += 1
                at -= 1
                text[at] = _COMMA if axis else _OPEN
    return at
