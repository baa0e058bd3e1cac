"""The XML of ASAP, and of Aperio's ImageScope."""

import re
from collections.abc import Iterable, Iterator, Mapping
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
        colours = {group.get("Name"): group.get("Color") for group in root.iter("Group")}
        return [_asap(element, colours) for element in root.iter("Annotation")]
    if root.tag == "Annotations" and _is_aperio(root):
        return [shape for layer in root.iterfind("Annotation") for shape in _aperio(layer)]
    raise InputRejected("The annotation file is XML, but not from ASAP or ImageScope.")


def _asap(element: Element, group_colours: Mapping[str | None, str | None]) -> Annotation:
    ordered = sorted(element.iter("Coordinate"), key=lambda vertex: int(vertex.get("Order", 0)))
    build = _ASAP_SHAPES.get(element.attrib["Type"].lower(), points)
    group = element.get("PartOfGroup")
    digits = re.fullmatch(r"#(..)(..)(..)", group_colours.get(group) or element.get("Color", ""))
    return Annotation(
        build(_vertices(ordered)),
        None if group in ("", "None") else group,
        name=element.get("Name") or None,
        colour=(int(digits[1], 16), int(digits[2], 16), int(digits[3], 16)) if digits else None,
    )


def _is_aperio(root: Element) -> bool:
    """Other programs' files have the same root, and would seem to hold nothing."""
    layers = root.findall("Annotation")
    regions = root.findall("Annotation/Regions/Region")
    return (
        (bool(layers) or not len(root))
        and all(layer.find("Regions") is not None for layer in layers)
        and all(region.get("Type", "0").isdigit() for region in regions)
        and (not regions or root.find(".//Vertex") is not None)
    )


def _aperio(layer: Element) -> Iterator[Annotation]:
    """A layer's regions. A negative one is cut from all of them but the islands within it."""
    names = (
        each.get("Value" if each.get("Name") == "Description" else "Name")
        for each in (layer, *layer.iterfind("Attributes/Attribute"))
    )
    class_name = next(filter(None, names), None)
    bgr = int(layer.get("LineColor") or -1)
    colour = (bgr & 255, bgr >> 8 & 255, bgr >> 16 & 255) if bgr >= 0 else None
    drawn: list[tuple[BaseGeometry, str | None]] = []
    holes: list[BaseGeometry] = []
    for region in layer.iterfind("Regions/Region"):
        build = _APERIO_SHAPES.get(region.get("Type", "0"), points)
        shape = build(_vertices(region.iter("Vertex")))
        if region.get("NegativeROA") == "1":
            holes.append(shape)
        else:
            drawn.append((shape, region.get("Text") or None))
    nearby = shapely.STRtree(holes)
    for shape, name in drawn:
        cut = [holes[i] for i in nearby.query(shape) if not holes[i].contains_properly(shape)]
        left = shape.difference(shapely.union_all(cut)) if cut else shape
        yield Annotation(left, class_name, name=name, colour=colour)


def _vertices(elements: Iterable[Element]) -> list[list[float]]:
    # Both programs write the decimal comma of the computer's locale.
    return [[float(e.attrib[axis].replace(",", ".")) for axis in "XY"] for e in elements]
