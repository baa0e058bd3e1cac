"""What is drawn over a picture."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Bytes, Geometries
from pathotyper.geometry import Box
from pathotyper.stages.reporting.palette import rgb

UNITS = 2000
"""Vector marks are in whole units, of which a picture's longer side has this many."""


class ScaleBar(NamedTuple):
    label: str
    percent: float
    """Its length, as a share of the picture's width."""


class Canvas(NamedTuple):
    """The part of a scene that a picture shows, in working pixels of `mpp` micrometres."""

    box: Box
    mpp: float

    @property
    def size(self) -> tuple[float, float]:
        """Return the picture's width and height in drawing units."""
        return round(self.box.width * self._zoom, 1), round(self.box.height * self._zoom, 1)

    @property
    def scale_bar(self) -> ScaleBar:
        width_um = self.box.width * self.mpp
        lengths_um = [digit * 10**power for power in range(6) for digit in (1, 2, 5)]
        length_um = max((n for n in lengths_um if n <= width_um / 4), default=1)
        label = f"{length_um} µm" if length_um < 1000 else f"{length_um // 1000} mm"
        return ScaleBar(label, round(100 * length_um / width_um, 2))

    def place(self, point_um: Sequence[float]) -> tuple[float, float]:
        """Return a point as percentages of the picture's width and height."""
        x, y = np.divide(point_um, self.mpp) - self.box[:2]
        return round(100 * x / self.box.width, 2), round(100 * y / self.box.height, 2)

    def path(self, polygons_um: Geometries | Sequence[BaseGeometry]) -> str:
        """Return SVG path data for the outer rings of polygons."""
        outer = shapely.get_exterior_ring(shapely.get_parts(np.asarray(polygons_um, object)))
        rings = shapely.transform(outer, lambda xy: (xy / self.mpp - self.box[:2]) * self._zoom)
        rings = shapely.simplify(rings, 1.5, preserve_topology=False)
        text = "".join(shapely.to_wkt(rings[~shapely.is_empty(rings)], rounding_precision=0))
        return re.sub(r"[A-Z]+ \(", "M", text).replace(")", "Z").replace(",", "")

    @property
    def _zoom(self) -> float:
        return UNITS / max(self.box.width, self.box.height)


def encode_layer(indices: Bytes, colours: Sequence[str], opacity: float = 1) -> bytes:
    """Return a PNG that is clear where `indices` is 0, and has colour i - 1 where it is i."""
    image = Image.fromarray(indices)
    image.putpalette([0, 0, 0, *(value for colour in colours for value in rgb(colour))])
    stream = io.BytesIO()
    alphas = bytes([0] + [round(255 * opacity)] * len(colours))
    image.save(stream, "PNG", transparency=alphas, compress_level=4)
    return stream.getvalue()
