"""The JSON of HoVer-Net's `run_infer.py`."""

from typing import Any

from pathotyper.annotations.shapes import Annotation, points, polygon


def is_hovernet(document: Any) -> bool:
    """Its nuclei stand under `nuc`, or in some versions at the top."""
    if not isinstance(document, dict):
        return False
    first = next(iter(document.values()), None)
    return "nuc" in document or (isinstance(first, dict) and "contour" in first)


def read_nuclei(document: dict[str, Any]) -> list[Annotation]:
    """The file names no type, so a class is the type's number."""
    return [_nucleus(each) for each in document.get("nuc", document).values()]


def _nucleus(record: dict[str, Any]) -> Annotation:
    outline, kind = polygon(record["contour"]), record.get("type")
    geometry = points([record["centroid"]]) if outline.is_empty else outline
    return Annotation(geometry, None if kind is None else str(kind).removesuffix(".0"), "detection")
