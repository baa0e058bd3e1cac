"""The XML of ASAP, Aperio's ImageScope and Hamamatsu's NDP.view."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.hamamatsu import read_view_states
from pathotyper.annotations.repair import check_untangled, repaired
from pathotyper.annotations.shapes import (
    Annotation,
    FindPlacement,
    check_count,
    class_name,
    ellipse,
    hex_colour,
    is_ignored_class,
    line,
    points,
    polygon,
)
from pathotyper.core.arrays import Geometries
from pathotyper.errors import InputRejected

_ASAP_SHAPES = {"polygon": polygon, "rectangle": polygon, "spline": polygon, "measurement": line}
_APERIO_SHAPES = {"0": polygon, "1": polygon, "2": ellipse, "3": line, "4": line}
"""Freehand, rectangle, ellipse, arrow and ruler. Any other type, in either format, is points."""
_MAX_TAGS = 3_000_000

_ByGroup = Mapping[str | None, str | None]


def read_xml(data: bytes, placement: FindPlacement) -> Iterator[Annotation]:
    check_count(data.count(b"<"), _MAX_TAGS, "XML tags")
    try:
        root = fromstring(data)
    except ParseError as error:
        raise InputRejected(
            f"The annotation file is not valid XML at line {error.position[0]}."
        ) from None
    except DefusedXmlException:
        raise InputRejected("The annotation file declares XML entities. Remove them.") from None
    if root.tag == "ASAP_Annotations":
        colours = {group.get("Name"): group.get("Color") for group in root.iter("Group")}
        excluders, corner_px = _excluding_groups(root), placement().corner_px
        return (_asap(each, colours, excluders, corner_px) for each in root.iter("Annotation"))
    if root.tag == "Annotations" and _is_aperio(root):
        return (shape for layer in root.iterfind("Annotation") for shape in _aperio(layer))
    if root.tag == "annotations" and all(child.tag == "ndpviewstate" for child in root):
        return read_view_states(root, placement())
    raise InputRejected("The annotation file is XML, but not from ASAP, ImageScope or NDP.view.")


def _excluding_groups(root: Element) -> _ByGroup:
    """Return, for each of ASAP's groups that lies within one like Exclusion, that one's name."""
    members = defaultdict(list)
    for group in root.iter("Group"):
        members[group.get("PartOfGroup")].append(group.get("Name"))
    found = [(name, name) for name in members if is_ignored_class(class_name(name))]
    for name, excluder in found:  # It grows, by each group's members once.
        found += [(member, excluder) for member in members.pop(name, ())]
    return dict(found)


def _asap(
    element: Element, group_colours: _ByGroup, excluders: _ByGroup, corner_px: tuple[int, int]
) -> Annotation:
    """Return one shape. ASAP counts from the corner of the glass, not of the scanned area."""
    vertices = element.find("Coordinates")
    if vertices is None:
        raise InputRejected("An ASAP annotation has no Coordinates. Save the file again.")
    ordered = sorted(vertices.findall("Coordinate"), key=lambda vertex: int(vertex.get("Order", 0)))
    build = _ASAP_SHAPES.get(element.attrib["Type"].lower(), points)
    group = element.get("PartOfGroup")
    return Annotation(
        build(np.reshape(_vertices(ordered), (-1, 2)) - corner_px),
        None if group == "None" else class_name(excluders.get(group, group)),
        name=element.get("Name") or None,
        colour=hex_colour(group_colours.get(group) or element.get("Color")),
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
    layer_class = next(filter(None, map(class_name, names)), None)
    bgr = int(layer.get("LineColor") or -1)
    colour = (bgr & 255, bgr >> 8 & 255, bgr >> 16 & 255) if bgr >= 0 else None
    regions = layer.findall("Regions/Region")
    drawn = [region for region in regions if region.get("NegativeROA") != "1"]
    areas: Iterator[BaseGeometry] = map(_region, drawn)
    if holes := [_region(region) for region in regions if region.get("NegativeROA") == "1"]:
        areas = _cut(repaired(np.array([*areas, *holes])), len(drawn))
    for region, area in zip(drawn, areas, strict=True):
        yield Annotation(area, layer_class, name=region.get("Text") or None, colour=colour)


def _region(region: Element) -> BaseGeometry:
    return _APERIO_SHAPES.get(region.get("Type", "0"), points)(_vertices(region.iter("Vertex")))


def _cut(shapes: Geometries, first_hole: int) -> Iterator[BaseGeometry]:
    check_untangled([shapes])
    holes = shapes[first_hole:]
    shapely.prepare(holes)
    nearby, vertices = shapely.STRtree(holes), 0
    for shape in shapes[:first_hole]:
        near = holes[nearby.query(shape)]
        cut = near[~shapely.contains_properly(near, shape)]
        vertices += shapely.get_num_coordinates(cut).sum()
        check_count(vertices, _MAX_TAGS, "vertices of holes")
        yield shape.difference(shapely.union_all(cut)) if len(cut) else shape


def _vertices(elements: Iterable[Element]) -> list[list[float]]:
    # Both programs write the decimal comma of the computer's locale.
    return [[float(e.attrib[axis].replace(",", ".")) for axis in "XY"] for e in elements]
