"""The JSON of HoVer-Net's `run_infer.py`."""

from collections.abc import Iterator
from typing import Any

from pathotyper.annotations.shapes import Annotation, class_name, points, polygon


def is_hovernet(document: Any) -> bool:
    """Return whether JSON is HoVer-Net's, whose nuclei stand under `nuc` or at the top."""
    if not isinstance(document, dict):
        return False
    first = next(iter(document.values()), None)
    return "nuc" in document or (isinstance(first, dict) and "contour" in first)


def read_nuclei(document: dict[str, Any]) -> Iterator[Annotation]:
    """Yield the file's nuclei. The file names no type, so a class is the type's number."""
    return map(_nucleus, document.get("nuc", document).values())


def _nucleus(record: dict[str, Any]) -> Annotation:
    outline, kind = polygon(record["contour"]), record.get("type")
    geometry = outline if outline.convex_hull.area else points([record["centroid"]])
    name = None if kind is None else class_name(str(kind).removesuffix(".0"))
    return Annotation(geometry, name, "detection")
