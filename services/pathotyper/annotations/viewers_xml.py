"""The XML of ASAP, and of Aperio's ImageScope."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, ParseError

import shapely
from defusedxml.ElementTree import fromstring
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.shapes import Annotation, ellipse, line, points, polygon
from pathotyper.errors import InputRejected

_ASAP_SHAPES = {"polygon": polygon, "rectangle": polygon, "spline": polygon, "measurement": line}
_APERIO_SHAPES = {"0": polygon, "1": polygon, "2": ellipse, "3": line, "4": line}
"""Freehand, rectangle, ellipse, arrow and ruler. Any other type, in either format, is points."""


def read_xml(data: bytes) -> list[Annotation]:
    try:
        root = fromstring(data)
    except ParseError as error:
        raise InputRejected(
            f"The annotation file is not valid XML at line {error.position[0]}."
        ) from None
    if root.tag == "ASAP_Annotations":
        return [_asap(element) for element in root.iterfind("Annotations/Annotation")]
    if root.tag == "Annotations":
        return [shape for layer in root.iterfind("Annotation") for shape in _aperio(layer)]
    raise InputRejected("The annotation file is XML, but not from ASAP or ImageScope.")


def _asap(element: Element) -> Annotation:
    ordered = sorted(element.iter("Coordinate"), key=lambda vertex: int(vertex.get("Order", 0)))
    build = _ASAP_SHAPES.get(element.attrib["Type"].lower(), points)
    group = element.get("PartOfGroup")
    return Annotation(build(_vertices(ordered)), None if group in ("", "None") else group)


def _aperio(layer: Element) -> Iterator[Annotation]:
    """A layer's regions. A negative one is cut from all of them but the islands within it."""
    names = [layer, *layer.iterfind("Attributes/Attribute")]
    given = (element.get("Name") for element in names)
    class_name = next((name for name in given if name and name != "Description"), None)
    drawn: list[BaseGeometry] = []
    holes: list[BaseGeometry] = []
    for region in layer.iterfind("Regions/Region"):
        build = _APERIO_SHAPES.get(region.get("Type", "0"), points)
        shape = build(_vertices(region.iter("Vertex")))
        (holes if region.get("NegativeROA") == "1" else drawn).append(shape)
    nearby = shapely.STRtree(holes)
    for shape in drawn:
        cut = [holes[i] for i in nearby.query(shape) if not holes[i].contains_properly(shape)]
        yield Annotation(shape.difference(shapely.union_all(cut)) if cut else shape, class_name)


def _vertices(elements: Iterable[Element]) -> list[list[float]]:
    # Both programs write the decimal comma of the computer's locale.
    return [[float(e.attrib[axis].replace(",", ".")) for axis in "XY"] for e in elements]
