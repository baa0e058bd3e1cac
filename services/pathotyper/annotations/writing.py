"""GeoJSON in the form that QuPath has written since version 0.4."""

import json
from collections.abc import Iterable
from typing import Any

import shapely

from pathotyper.annotations.shapes import Annotation, Colour


def collection_text(annotations: Iterable[Annotation]) -> str:
    features = ",\n".join(map(feature_text, annotations))
    return f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'


def feature_text(annotation: Annotation) -> str:
    """
    >>> feature_text(Annotation(shapely.Point(1, 2), "fat"))[-75:]
    '},"properties":{"objectType":"annotation","classification":{"name":"fat"}}}'
    """
    properties: dict[str, Any] = {"objectType": annotation.object_type}
    if annotation.class_name:
        properties["classification"] = classification(annotation.class_name, annotation.colour)
    elif annotation.colour:
        properties["color"] = annotation.colour
    if annotation.name:
        properties["name"] = annotation.name
    plane = f',"plane":{compact_json(annotation.plane)}' if annotation.plane else ""
    outlines = {"geometry": annotation.geometry, "nucleusGeometry": annotation.nucleus}
    members = [
        f'"{key}":{shapely.to_geojson(outline)[:-1]}{plane}}}'
        for key, outline in outlines.items()
        if outline is not None
    ]
    members.append(f'"properties":{compact_json({**properties, **annotation.properties})}')
    return f'{{"type":"Feature",{",".join(members)}}}'


def classification(name: str, colour: Colour | None) -> dict[str, Any]:
    """QuPath writes a derived class, such as "Tumor: Positive", as the list of its parts."""
    parts = name.split(": ")
    named: dict[str, Any] = {"names": parts} if len(parts) > 1 and all(parts) else {"name": name}
    return named | ({"color": colour} if colour else {})


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
