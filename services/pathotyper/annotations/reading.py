"""An annotation file in any supported format."""

import gzip
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper import tables
from pathotyper.annotations.hovernet import is_hovernet, read_nuclei
from pathotyper.annotations.imagej import read_roi
from pathotyper.annotations.point_tables import read_points
from pathotyper.annotations.qupath import read_objects
from pathotyper.annotations.shapes import MAX_BYTES, Annotation, check_size
from pathotyper.annotations.viewers_xml import read_xml
from pathotyper.errors import InputRejected


def _read_json(data: bytes) -> list[Annotation]:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputRejected(
            f"The annotation file is not valid JSON at line {error.lineno}, column {error.colno}."
        ) from None
    return read_nuclei(document) if is_hovernet(document) else list(read_objects(document))


def _read_gzip(data: bytes) -> list[Annotation]:
    unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    check_size(len(unpacked))
    return _read_json(unpacked)


def _read_zip(data: bytes) -> list[Annotation]:
    """ImageJ's ROI Manager saves a zip, and QuPath can."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [
            (member, suffix)
            for member in archive.infolist()
            if (suffix := Path(member.filename).suffix.lower()) in (".roi", ".geojson", ".json")
            and "__MACOSX" not in member.filename
        ]
        if not members:
            raise InputRejected("The zip holds neither ImageJ ROIs nor GeoJSON.")
        if len(members) > 1 and any(suffix != ".roi" for _, suffix in members):
            raise InputRejected("The zip holds several annotation files. Unpack it, and give one.")
        check_size(sum(member.file_size for member, _ in members))
        return [s for member, suffix in members for s in _READERS[suffix][1](archive.read(member))]


_READERS: dict[str, tuple[str, Callable[[bytes], list[Annotation]]]] = {
    ".geojson": ("GeoJSON", _read_json),
    ".json": ("GeoJSON or HoVer-Net", _read_json),
    ".gz": ("gzipped GeoJSON", _read_gzip),
    ".xml": ("ASAP or ImageScope XML", read_xml),
    ".roi": ("ImageJ ROI", read_roi),
    ".zip": ("ImageJ ROI set or zipped GeoJSON", _read_zip),
}
SUFFIXES = (*_READERS, *tables.SUFFIXES)


def read_annotations(
    path: Path | str, *, slide: str | None = None, mpp: float | None = None
) -> list[Annotation]:
    """Every shape in a file, in its order. Raises `InputRejected`.

    A table of points needs the `slide`'s file name if it lists several, and `mpp` if it is in µm.
    """
    path = Path(path)
    if path.suffix.lower() in tables.SUFFIXES:
        return read_points(path, slide, mpp)
    if path.suffix.lower() not in _READERS:
        raise InputRejected(f"An annotation file must end in one of {', '.join(SUFFIXES)}.")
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
