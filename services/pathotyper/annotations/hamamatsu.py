"""The `.ndpa` files of Hamamatsu's NDP.view, which count nanometres from the glass's centre."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np
from shapely.affinity import affine_transform
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.shapes import (
    Annotation,
    class_name,
    ellipse,
    hex_colour,
    line,
    points,
    polygon,
)
from pathotyper.errors import InputRejected
from pathotyper.geometry import Placement


def read_view_states(root: Element, placement: Placement) -> Iterator[Annotation]:
    """Yield each shape, with its title as its class."""
    if placement.centre_px is None or placement.pixel_size is None:
        raise InputRejected("An .ndpa file can be placed only on the NDPI slide it was drawn on.")
    x_scale, y_scale = (1 / (1000 * side_um) for side_um in placement.pixel_size)
    for state in root.iterfind("ndpviewstate"):
        if state.findtext("coordformat", "nanometers").strip() != "nanometers":
            raise InputRejected("The .ndpa file is not in nanometres. Save it with NDP.view 2.")
        for drawn in state.iterfind("annotation"):  # A saved view has none.
            yield Annotation(
                affine_transform(_shape_nm(drawn), [x_scale, 0, 0, y_scale, *placement.centre_px]),
                class_name(state.findtext("title")),
                colour=hex_colour(drawn.get("color")),
            )


def _shape_nm(drawn: Element) -> BaseGeometry:
    if drawn.find("pointlist") is not None:
        vertices = [_numbers(point, "x", "y") for point in drawn.iterfind("pointlist/point")]
        return (line if drawn.findtext("closed", "1").strip() == "0" else polygon)(vertices)
    if drawn.find("radius") is not None:
        *centre, radius = _numbers(drawn, "x", "y", "radius")
        return ellipse([np.subtract(centre, radius), np.add(centre, radius)])
    if drawn.find("x1") is not None:  # An arrow or a ruler.
        return line([_numbers(drawn, "x1", "y1"), _numbers(drawn, "x2", "y2")])
    return points([_numbers(drawn, "x", "y")])


def _numbers(element: Element, *tags: str) -> list[float]:
    return [float(element.findtext(tag, "")) for tag in tags]
