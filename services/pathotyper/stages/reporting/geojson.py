"""One scene's outlines as a FeatureCollection that QuPath imports."""

from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations import shapes
from pathotyper.annotations.writing import classification, compact_json, feature_text
from pathotyper.geometry import PixelSize
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.palette import rgb

_CELL = (
    b'{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[%b]]},"properties":'
    b'{"objectType":"detection","classification":%b,"measurements":{"cell_id":%d}}}'
)


class ReadoutOutline(NamedTuple):
    """An outline that a read-out found."""

    outline_um: BaseGeometry
    kind: str
    """Its class in QuPath."""
    name: str
    tag: str
    """A few characters to stand beside it on a map."""
    always_tagged: bool = False
    """Even where the map has too many outlines to tag them all."""


def geojson_name(slide: int, slides: int, scene: int, scenes: int) -> str:
    """Return the name of a scene's GeoJSON file.

    QuPath opens each scene as an image of its own, so each has a file.

    >>> geojson_name(0, 1, 0, 1), geojson_name(1, 2, 0, 1), geojson_name(0, 1, 1, 2)
    ('cells.geojson', 'cells-2.geojson', 'cells-1-scene-2.geojson')
    """
    if scenes > 1:
        return f"cells-{slide + 1}-scene-{scene + 1}.geojson"
    return f"cells-{slide + 1}.geojson" if slides > 1 else "cells.geojson"


class FeatureWriter:
    """Writes a feature to each line. `cell_colours` is in the order of the bundle's classes."""

    def __init__(
        self, stream: BinaryIO, pixel_size: PixelSize, cell_colours: Mapping[str, str]
    ) -> None:
        self._stream = stream
        self._pixel_size = pixel_size
        self._separator = b"\n"
        self._classes = np.array(
            [compact_json(classification(n, rgb(c))).encode() for n, c in cell_colours.items()],
            dtype=object,
        )
        stream.write(b'{"type":"FeatureCollection","features":[')

    def add_cells(self, cells: BlockCells) -> None:
        fields = cells.rings.texts(), self._classes[cells.types.called], cells.ids.tolist()
        self._write(b",\n".join(_CELL % cell for cell in zip(*fields, strict=True)))

    def add_annotation(
        self,
        outline_um: BaseGeometry,
        kind: str,
        colour: str,
        name: str | None = None,
        measurements: Mapping[str, float] | None = None,
    ) -> None:
        outline_px = shapely.transform(outline_um, lambda xy: xy / self._pixel_size)
        outline_px = shapely.set_precision(outline_px, 0.1)
        if outline_px.is_empty:
            return
        properties = {"isLocked": True} | ({"measurements": measurements} if measurements else {})
        drawn = shapes.Annotation(
            outline_px, kind, name=name, colour=rgb(colour), properties=properties
        )
        self._write(feature_text(drawn).encode())

    def close(self) -> None:
        self._stream.write(b"\n]}\n")

    def _write(self, features: bytes) -> None:
        self._stream.write(self._separator)
        self._stream.write(features)
        self._separator = b",\n"
