"""GeoJSON in the form that QuPath has written since version 0.4."""

import colorsys
import json
import zlib
from collections.abc import Iterable
from typing import Any

import shapely

from pathotyper.annotations.shapes import Annotation, Colour


def collection_text(annotations: Iterable[Annotation]) -> str:
    features = ",\n".join(map(feature_text, annotations))
    return f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'


def feature_text(annotation: Annotation) -> str:
    """Return an annotation as the text of a GeoJSON feature.

    >>> feature_text(Annotation(shapely.Point(1, 2), "fat", colour=(9, 9, 0)))[-50:]
    ',"classification":{"name":"fat","color":[9,9,0]}}}'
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
    """Return a class and its colour in QuPath's form.

    QuPath writes a derived class, such as "Tumor: Positive", as the list of its parts. It reads no
    class without a colour.
    """
    parts = name.split(": ")
    derived = len(parts) > 1 and all(part and ":" not in part for part in parts)
    return {
        "names" if derived else "name": parts if derived else name,
        "color": colour or _hue(name),
    }


def _hue(name: str) -> Colour:
    """The same for a class in every file."""
    shares = colorsys.hsv_to_rgb(zlib.crc32(name.encode()) / 2**32, 0.8, 0.85)
    return [round(255 * share) for share in shares]


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
