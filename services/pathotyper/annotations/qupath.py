"""GeoJSON as QuPath exports it: a collection, a list of features, one feature or a geometry."""

import math
import re
from collections.abc import Iterator
from typing import Any

from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.shapes import Annotation, Colour, ObjectType, class_name

_OBJECT_TYPES: dict[str, ObjectType] = {
    "detection": "detection",
    "cell": "cell",
    "tile": "tile",
    "PathDetectionObject": "detection",
    "PathCellObject": "cell",
    "PathTileObject": "tile",
}
_CLASS_KEYS = ("group", "label", "class")
_TYPE_KEYS = ("objectType", "object_type", "type")
"""Version 0.4's, 0.3's, and one that QuPath also reads. Version 0.2 gave the type as the `id`."""


def image_file(image_name: str) -> str:
    """Return the name of the file that a QuPath image is from.

    Where a file could hold several images, QuPath adds the series to the name.

    >>> image_file("knee.vsi - 20x_BF_01"), image_file("knee - left.svs")
    ('knee.vsi', 'knee - left.svs')
    """
    series = re.search(r"(?i)\.(?:vsi|czi|tiff?|qptiff|scn|ndpi|svs|dcm|bif)( - )", image_name)
    return image_name[: series.start(1)] if series else image_name


def read_objects(node: Any) -> Iterator[Annotation]:
    if isinstance(node, list):
        for item in node:
            yield from read_objects(item)
    elif "root" in node:
        yield from read_objects(node["root"])
    elif node["type"] == "FeatureCollection":
        yield from read_objects(node["features"])
    elif node["type"] != "Feature":
        yield from map(Annotation, _geometries(node))
    else:
        properties = node.get("properties") or {}
        kind = str(next(filter(None, map(properties.get, _TYPE_KEYS)), node.get("id")))
        # The root of a hierarchy is not drawn, though it may span the image. Nor is an array's
        # missing core, which only keeps its place in the grid.
        drawn = kind not in ("root", "PathRootObject") and properties.get("isMissing") is not True
        if drawn and node["geometry"]:
            yield from _annotations(node, properties, _OBJECT_TYPES.get(kind, "annotation"))
        yield from read_objects(properties.get("childObjects") or properties.get("children") or [])


def _annotations(node: Any, properties: dict[str, Any], kind: ObjectType) -> Iterator[Annotation]:
    classification, nucleus = _classification(properties), node.get("nucleusGeometry")
    kept = {
        "isLocked": properties.get("isLocked") is True,
        "measurements": _measurements(properties.get("measurements") or {}),
        "metadata": {k: str(v) for k, v in _members(properties.get("metadata"), str, int, float)},
    }
    plane = {k: v for k, v in _members(node["geometry"].get("plane"), int) if k in ("c", "z", "t")}
    for geometry in _geometries(node["geometry"]):
        yield Annotation(
            geometry,
            class_name(": ".join(_class_parts(classification))),
            kind,
            name=str(properties.get("name") or "") or None,
            colour=_colour(classification) or _colour(properties),
            nucleus=next(_geometries(nucleus), None) if nucleus else None,
            plane=plane or None,
            properties={key: value for key, value in kept.items() if value},
        )


def _classification(properties: dict[str, Any]) -> Any:
    """Return QuPath's classification, or else the class as other programs keep it."""
    if (own := properties.get("classification")) is not None:
        return own
    # The Digital Slide Archive gives every shape a group, and puts a label's text in an object.
    named = {
        key: value.get("value") if isinstance(value, dict) else value
        for key in _CLASS_KEYS
        if (value := properties.get(key)) != "default"
    }
    return next((name for _, name in _members(named, str, int) if str(name).strip()), None)


def _geometries(geometry: Any) -> Iterator[BaseGeometry]:
    """Other programs write collections, which QuPath cannot import, so each member stands alone."""
    if geometry["type"] == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _geometries(member)
    else:
        yield shape({"type": geometry["type"], "coordinates": geometry["coordinates"]})


def _class_parts(classification: Any) -> list[str]:
    """Before version 0.4, a derived class held its parent."""
    if isinstance(classification, dict):
        own = classification.get("names") or classification.get("name")
        return _class_parts(classification.get("parentClass")) + _class_parts(own)
    if isinstance(classification, list):
        return classification
    return [] if classification is None else [str(classification)]


def _colour(owner: Any) -> Colour | None:
    match owner:
        case {"color": [int(red), int(green), int(blue), *_]}:
            return red & 255, green & 255, blue & 255
        case {"colorRGB": int(packed)} | {"color": int(packed)}:
            return packed >> 16 & 255, packed >> 8 & 255, packed & 255
    return None


def _measurements(given: Any) -> dict[str, float]:
    """Before version 0.4 they were a list. JSON has no way to write those that are not finite."""
    named = {m["name"]: m["value"] for m in given} if isinstance(given, list) else given
    return {name: value for name, value in _members(named, int, float) if math.isfinite(value)}


def _members(given: Any, *types: type) -> list[tuple[str, Any]]:
    """Those of these types. QuPath passes over any others, or fails on them."""
    pairs = given.items() if isinstance(given, dict) else ()
    return [(key, value) for key, value in pairs if type(value) in types]
