"""An annotation file in any supported format."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.imagej import read_roi, read_roi_set
from pathotyper.annotations.qupath import read_geojson
from pathotyper.annotations.shapes import MAX_BYTES, Annotation, check_size
from pathotyper.annotations.viewers_xml import read_xml
from pathotyper.errors import InputRejected

_READERS: dict[str, tuple[str, Callable[[bytes], list[Annotation]]]] = {
    ".geojson": ("GeoJSON", read_geojson),
    ".json": ("GeoJSON", read_geojson),
    ".xml": ("ASAP or ImageScope XML", read_xml),
    ".roi": ("ImageJ ROI", read_roi),
    ".zip": ("ImageJ ROI set", read_roi_set),
}


def read_annotations(path: Path | str) -> list[Annotation]:
    """Every shape in a file, in its order. Raises `InputRejected`."""
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        raise InputRejected(f"An annotation file must end in one of {', '.join(_READERS)}.")
    kind, read = _READERS[path.suffix.lower()]
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        cause = (error.strerror or "input error").lower()
        raise InputRejected(f"The annotation file cannot be read: {cause}.") from None
    check_size(len(data))
    try:
        with np.errstate(invalid="ignore"):
            return [shape for shape in read(data) if not shape.geometry.is_empty]
    except InputRejected:
        raise
    except Exception:
        # A wrong structure fails in every way, and the message may quote the file.
        raise InputRejected(
            f"The annotation file is not a valid {kind} file. Export it again."
        ) from None


def read_region(path: Path | str) -> BaseGeometry:
    """The union of a file's drawn areas, whatever their class, as a valid (multi)polygon."""
    drawn = [shape.geometry for shape in read_annotations(path) if not shape.is_detection]
    # Twice, since a collection may hold multipolygons.
    parts = shapely.get_parts(shapely.get_parts(np.array(drawn, dtype=object)))
    areas = parts[shapely.area(parts) > 0]
    if len(areas) == 0:
        raise InputRejected(
            "The annotation file holds no drawn area; points, lines and detected cells do not "
            "make a region."
        )
    return shapely.union_all(areas)
