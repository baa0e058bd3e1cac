"""A drawn shape, and how vertices become its geometry."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from pathotyper.errors import InputRejected
from pathotyper.geometry import Placement

MAX_MIB = 100
"""Of a file, or of a zip's contents."""
_MAX_COORDINATE_PX = 1e7
_ELLIPSE_VERTICES = 256
_LESS = "Export the annotations without the cells."

Colour = Sequence[int]
"""Red, green and blue, to 255."""
ObjectType = Literal["annotation", "detection", "cell", "tile"]
FindPlacement = Callable[[], Placement]
"""It is called only for the formats that need it, since it may open the slide."""
LABELLED_ON = "labelled_on"
"""The column, or the key of QuPath's metadata, in which exported labels name their scene."""
_IGNORED = ("ignore", "exclusion", "exclusions", "exclude", "excluded")


@dataclass(frozen=True)
class Annotation:
    geometry: BaseGeometry
    """An area, a line or a set of points, in slide pixels. `read_annotations` makes it valid."""
    class_name: str | None = None
    object_type: ObjectType = "annotation"
    name: str | None = None
    colour: Colour | None = None
    nucleus: BaseGeometry | None = None
    """Of a cell, whose `geometry` is then its membrane."""
    plane: Mapping[str, int] | None = None
    """QuPath's channel, z-slice and time point, where they are not the first."""
    properties: Mapping[str, Any] = field(default_factory=dict)
    """Any others of QuPath's, by its names."""

    @property
    def is_detection(self) -> bool:
        """Return whether a program found it, rather than someone drawing it."""
        return self.object_type != "annotation"

    @property
    def is_drawn_area(self) -> bool:
        return not self.is_detection and self.geometry.area > 0

    @property
    def labelled_on(self) -> str | None:
        """Return the scene from which the workbench exported it, if it did."""
        return str(self.properties.get("metadata", {}).get(LABELLED_ON, "")) or None

    @property
    def is_ignored(self) -> bool:
        """Return whether it has QuPath's or ASAP's class for what is to be left out."""
        return is_ignored_class(self.class_name)


def is_ignored_class(name: str | None) -> bool:
    return (name or "").casefold().removesuffix("*") in _IGNORED


def class_name(text: str | None) -> str | None:
    """Return a tidy class name, or None for a blank one.

    Stray spaces make no other class, nor do accents as macOS stores them. QuPath refuses a line
    break in one, and a blank one.
    """
    whole = unicodedata.normalize("NFC", text or "").encode(errors="replace").decode()
    return " ".join(whole.split()) or None


def hex_colour(text: str | None) -> Colour | None:
    found = re.fullmatch(r"(?i)#([0-9a-f]{6})", text or "")
    return tuple(bytes.fromhex(found[1])) if found else None


def check_size(byte_count: int) -> None:
    if byte_count > MAX_MIB * 2**20:
        raise InputRejected(f"The annotation file is larger than {MAX_MIB} MiB. {_LESS}")


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise InputRejected(f"The annotation file holds more than {most:,} {things}. {_LESS}")


def check_coordinates(xy: ArrayLike) -> None:
    if not (np.abs(xy) <= _MAX_COORDINATE_PX).all():
        raise InputRejected("An annotation has a coordinate that lies on no slide.")


def polygon(vertices: ArrayLike) -> BaseGeometry:
    """Return the area inside a ring, which need not be closed.

    It is empty for fewer than three vertices.
    """
    xy = np.asarray(vertices, dtype=np.float64)
    return shapely.Polygon(xy) if len(xy) >= 3 else shapely.Polygon()


def line(vertices: ArrayLike) -> BaseGeometry:
    xy = np.asarray(vertices, dtype=np.float64)
    return shapely.LineString(xy) if len(xy) >= 2 else shapely.LineString()


def points(vertices: ArrayLike) -> BaseGeometry:
    xy = np.asarray(vertices, dtype=np.float64)
    return shapely.Point(xy[0]) if len(xy) == 1 else shapely.MultiPoint(xy)


def ellipse(corners: ArrayLike) -> BaseGeometry:
    """Return the upright ellipse that fills the box around `corners`."""
    xy = np.asarray(corners, dtype=np.float64)
    low, high = xy.min(axis=0), xy.max(axis=0)
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return polygon((low + high) / 2 + circle * (high - low) / 2)
