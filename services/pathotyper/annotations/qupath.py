"""GeoJSON as QuPath exports it: a collection, a list of features, one feature or a geometry."""

import json
from collections.abc import Iterator
from typing import Any

from shapely.geometry import shape

from pathotyper.annotations.shapes import Annotation, repaired
from pathotyper.errors import InputRejected

_DETECTIONS = {
    "detection",
    "cell",
    "tile",
    "PathDetectionObject",
    "PathCellObject",
    "PathTileObject",
}
"""As `objectType`, or in early exports as `id`."""


def read_geojson(data: bytes) -> list[Annotation]:
    try:
        return list(_annotations(json.loads(data)))
    except json.JSONDecodeError as error:
        raise InputRejected(
            f"The annotation file is not valid JSON at line {error.lineno}, column {error.colno}."
        ) from None


def _annotations(node: Any) -> Iterator[Annotation]:
    if isinstance(node, list):
        for item in node:
            yield from _annotations(item)
    elif node["type"] == "FeatureCollection":
        yield from _annotations(node["features"])
    elif node["type"] != "Feature":
        yield Annotation(repaired(shape(node)))
    else:
        properties = node.get("properties") or {}
        kind = properties.get("objectType", properties.get("object_type"))
        # The root of an exported hierarchy is not a drawn shape, though it may span the image.
        if node["geometry"] is not None and kind != "root":
            is_detection = (kind or node.get("id")) in _DETECTIONS
            geometry = repaired(shape(node["geometry"]))
            yield Annotation(geometry, _class_name(properties.get("classification")), is_detection)
        yield from _annotations(properties.get("childObjects", []))


def _class_name(classification: Any) -> str | None:
    if isinstance(classification, dict):
        classification = classification.get("names") or classification.get("name")
    if isinstance(classification, list):
        return ": ".join(classification) or None
    return str(classification) if classification else None
