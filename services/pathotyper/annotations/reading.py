"""An annotation file in any supported format."""

import gzip
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from pathotyper.annotations.editing import reshaped
from pathotyper.annotations.hovernet import is_hovernet, read_nuclei
from pathotyper.annotations.imagej import read_roi
from pathotyper.annotations.point_tables import read_points
from pathotyper.annotations.qupath import read_objects
from pathotyper.annotations.repair import repaired
from pathotyper.annotations.shapes import (
    MAX_MIB,
    Annotation,
    FindPlacement,
    check_count,
    check_size,
)
from pathotyper.annotations.viewers_xml import read_xml
from pathotyper.core import tables
from pathotyper.core.zips import check_zip
from pathotyper.errors import InputRejected
from pathotyper.geometry import Placement

_MAX_SHAPES = 1_000_000
_MAX_JSON_NODES = 8_000_000
_MAX_ZIPPED_FILES = 200_000
_ZIP_ENTRY = b"PK\1\2"


def _read_json(data: bytes) -> Iterable[Annotation]:
    check_count(data.count(b"[") + data.count(b"{"), _MAX_JSON_NODES, "lists and objects")
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputRejected(
            f"The annotation file is not valid JSON at line {error.lineno}, column {error.colno}."
        ) from None
    except UnicodeDecodeError:
        raise InputRejected("The annotation file is not UTF-8 text. Save it as that.") from None
    return read_nuclei(document) if is_hovernet(document) else read_objects(document)


def _read_gzip(data: bytes) -> Iterable[Annotation]:
    unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_MIB * 2**20 + 1)
    check_size(len(unpacked))
    return _read_json(unpacked)


def _read_zip(data: bytes) -> Iterator[Annotation]:
    """ImageJ's ROI Manager saves a zip, and QuPath can."""
    check_count(data.count(_ZIP_ENTRY), _MAX_ZIPPED_FILES, "files")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_zip(archive, "annotation file", MAX_MIB)
        members = [
            (member, suffix)
            for member in archive.infolist()
            if (suffix := Path(member.filename).suffix.lower()) in (".roi", ".geojson", ".json")
            and not Path(member.filename).name.startswith("._")  # as macOS adds them
        ]
        if not members:
            raise InputRejected("The zip holds neither ImageJ ROIs nor GeoJSON.")
        if len(members) > 1 and any(suffix != ".roi" for _, suffix in members):
            raise InputRejected("The zip holds several annotation files. Unpack it, and give one.")
        for member, suffix in members:
            # Without a size, up to 1 GiB is inflated before the stated one is heeded.
            yield from _READERS[suffix][1](archive.open(member).read(member.file_size))


_READERS: dict[str, tuple[str, Callable[[bytes], Iterable[Annotation]]]] = {
    ".geojson": ("GeoJSON", _read_json),
    ".json": ("GeoJSON or HoVer-Net", _read_json),
    ".gz": ("gzipped GeoJSON", _read_gzip),
    ".roi": ("ImageJ ROI", read_roi),
    ".zip": ("ImageJ ROI set or zipped GeoJSON", _read_zip),
}
_XML = {".xml": "ASAP or ImageScope XML", ".ndpa": "NDP.view"}
OUTLINE_SUFFIXES = (*_READERS, *_XML)
"""Of the formats that can hold areas."""
SUFFIXES = (*OUTLINE_SUFFIXES, *tables.SUFFIXES)


def read_annotations(
    path: Path | str,
    *,
    slide: str | None = None,
    mpp: float | None = None,
    placement: FindPlacement = Placement,
) -> list[Annotation]:
    """Read every shape in a file, in its order, or raise `InputRejected`.

    A table of points needs the `slide`'s file name if it lists several, and `mpp` if it is in µm.
    Files of ASAP and NDP.view need the slide's `placement`.
    """
    path = Path(path)
    if (suffix := path.suffix.lower()) in tables.SUFFIXES:
        return read_points(path, slide, mpp)
    if suffix not in OUTLINE_SUFFIXES:
        raise InputRejected(f"An annotation file must end in one of {', '.join(SUFFIXES)}.")
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_MIB * 2**20 + 1)
    except OSError as error:
        cause = (error.strerror or "input error").lower()
        raise InputRejected(f"The annotation file cannot be read: {cause}.") from None
    check_size(len(data))
    kind, read = _READERS.get(suffix) or (_XML[suffix], partial(read_xml, placement=placement))
    with np.errstate(invalid="ignore", over="ignore"):
        return reshaped(_as_drawn(data, kind, read), repaired)


def _as_drawn(
    data: bytes, kind: str, read: Callable[[bytes], Iterable[Annotation]]
) -> list[Annotation]:
    shapes = []
    try:
        for shape in read(data):
            shapes.append(shape)
            check_count(len(shapes), _MAX_SHAPES, "shapes")
    except InputRejected:
        raise
    except RecursionError:
        raise InputRejected("The annotation file is nested too deeply. Export it again.") from None
    except Exception:
        # A wrong structure fails in every way, and the message may quote the file.
        place = f" from shape {len(shapes) + 1:,} on" * bool(shapes)
        raise InputRejected(
            f"The annotation file is not a valid {kind} file{place}. Export it again."
        ) from None
    return shapes
