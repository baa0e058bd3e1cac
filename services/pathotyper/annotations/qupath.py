"""GeoJSON as QuPath exports it: a collection, a list of features, one feature or a geometry."""

import math
from collections.abc import Iterator
from typing import Any

from shapely.geometry import shape

from pathotyper.annotations.shapes import Annotation, Colour, ObjectType, repaired

_OBJECT_TYPES: dict[str, ObjectType] = {
    "detection": "detection",
    "cell": "cell",
    "tile": "tile",
    "PathDetectionObject": "detection",
    "PathCellObject": "cell",
    "PathTileObject": "tile",
}
"""As `objectType`, or in early exports as `id`."""


def read_objects(node: Any) -> Iterator[Annotation]:
    if isinstance(node, list):
        for item in node:
            yield from read_objects(item)
    elif "root" in node:
        yield from read_objects(node["root"])
    elif node["type"] == "FeatureCollection":
        yield from read_objects(node["features"])
    elif node["type"] != "Feature":
        yield Annotation(repaired(shape(node)))
    else:
        properties = node.get("properties") or {}
        kind = properties.get("objectType") or properties.get("object_type") or node.get("id")
        # The root of an exported hierarchy is not a drawn shape, though it may span the image.
        if node["geometry"] is not None and kind not in ("root", "PathRootObject"):
            yield _annotation(node, properties, _OBJECT_TYPES.get(kind or "", "annotation"))
        yield from read_objects(properties.get("childObjects") or properties.get("children") or [])


def _annotation(node: Any, properties: dict[str, Any], kind: ObjectType) -> Annotation:
    classification, nucleus = properties.get("classification"), node.get("nucleusGeometry")
    kept = {
        "isLocked": properties.get("isLocked"),
        "measurements": _measurements(properties.get("measurements") or {}),
        "metadata": properties.get("metadata"),
    }
    return Annotation(
        repaired(shape(node["geometry"])),
        _class_name(classification),
        kind,
        name=str(properties.get("name") or "") or None,
        colour=_colour(classification) or _colour(properties),
        nucleus=repaired(shape(nucleus)) if nucleus else None,
        plane=node["geometry"].get("plane"),
        properties={key: value for key, value in kept.items() if value},
    )


def _class_name(classification: Any) -> str | None:
    if isinstance(classification, dict):
        classification = classification.get("names") or classification.get("name")
    if isinstance(classification, list):
        return ": ".join(classification) or None
    return str(classification) if classification else None


def _colour(owner: Any) -> Colour | None:
    match owner:
        case {"color": [int(red), int(green), int(blue)]}:
            return red, green, blue
        case {"colorRGB": int(packed)} | {"color": int(packed)}:
            return packed >> 16 & 255, packed >> 8 & 255, packed & 255
    return None


def _measurements(given: Any) -> dict[str, float]:
    """Before version 0.4 they were a list. JSON has no way to write those that are not finite."""
    pairs = given.items() if isinstance(given, dict) else ((m["name"], m["value"]) for m in given)
    return {k: v for k, v in pairs if isinstance(v, int | float) and math.isfinite(v)}
