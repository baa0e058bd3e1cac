"""A drawn shape, and how vertices become a valid geometry."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from pathotyper.errors import InputRejected

MAX_BYTES = 100 * 2**20
"""Of a file, or of a zip's contents."""
_MAX_COORDINATE_PX = 1e7
_ELLIPSE_VERTICES = 256


@dataclass(frozen=True)
class Annotation:
    geometry: BaseGeometry
    """A valid area, line or set of points, in slide pixels."""
    class_name: str | None = None
    is_detection: bool = False
    """A cell or tile that QuPath made, rather than a shape that someone drew."""


def check_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputRejected(
            f"The annotation file is larger than {MAX_BYTES // 2**20} MiB. "
            "Export the annotations without the cells."
        )


def repaired(geometry: BaseGeometry) -> BaseGeometry:
    """Flat and valid. Freehand outlines often cross themselves; what they enclose is kept."""
    if not (np.abs(shapely.get_coordinates(geometry)) <= _MAX_COORDINATE_PX).all():
        raise InputRejected("An annotation has a coordinate that lies on no slide.")
    return shapely.make_valid(shapely.force_2d(geometry), method="structure", keep_collapsed=False)


def polygon(vertices: ArrayLike) -> BaseGeometry:
    """The area inside a ring that need not be closed; empty for fewer than three vertices."""
    xy = np.asarray(vertices, dtype=np.float64)
    return repaired(shapely.Polygon(xy)) if len(xy) >= 3 else shapely.Polygon()


def line(vertices: ArrayLike) -> BaseGeometry:
    xy = np.asarray(vertices, dtype=np.float64)
    return repaired(shapely.LineString(xy)) if len(xy) >= 2 else shapely.LineString()


def points(vertices: ArrayLike) -> BaseGeometry:
    return repaired(shapely.MultiPoint(np.asarray(vertices, dtype=np.float64)))


def ellipse(corners: ArrayLike) -> BaseGeometry:
    """The upright ellipse that fills the box around `corners`."""
    xy = np.asarray(corners, dtype=np.float64)
    low, high = xy.min(axis=0), xy.max(axis=0)
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return polygon((low + high) / 2 + circle * (high - low) / 2)
