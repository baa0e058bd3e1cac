"""A manifest: one row for each slide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathotyper.analysis import Biopsy
from pathotyper.core.tables import header_key, is_missing, read_table
from pathotyper.core.tables.dates import parse_date, proven_orders
from pathotyper.errors import InputRejected
from pathotyper.slides import check_mpp

_HEADERS = {
    "slide": (
        "slide",
        "slidepath",
        "slidefile",
        "path",
        "filepath",
        "file",
        "filename",
        "slides",
        "image",
    ),
    "biopsy": ("biopsy", "biopsyid", "biopsyname"),
    "accession": ("accession", "accessionnumber", "accessionno", "accessionid"),
    "collected": ("collected", "collectiondate", "datecollected"),
    "subject": (
        *("subject", "subjectid", "usubjid", "patient", "patientid", "participant"),
        *("participantid", "caseid", "donor", "donorid", "animal", "animalid", "mouse", "mouseid"),
    ),
    "visit": ("visit", "visitid", "visitname", "visitnumber", "timepoint"),
    "site": ("site", "siteid"),
    "block": ("block", "blockid"),
    "joint": ("joint",),
    "batch": ("batch", "batchid"),
    "mpp": ("mpp", "pixelsize", "pixelsizeum", "umperpixel", "umperpx", "umpx", "micronsperpixel"),
    "split": ("split",),
    "roi": ("roi", "roifile", "region", "regionfile"),
}
"""Each field's headers, in lower case and without punctuation. The earliest present is used."""
_ANNOTATIONS = (
    "outlines",
    "outline",
    "annotations",
    "annotation",
    "annotationfile",
    "annotationsfile",
    "labels",
    "masks",
    "mask",
)
_MAY_BE_NA = ("accession", "collected")
_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 1000


@dataclass(frozen=True)
class ManifestRow:
    line: int
    slide: Path
    biopsy: str | None
    fields: dict[str, str]
    """Those of `Biopsy` that the row fills."""
    mpp: float | None
    roi: Path | None
    split: str | None
    annotations: Path | None
    """For training, as is `split`."""
    cells: dict[str, str]
    """All that are filled, by `header_key`."""
    block: str | None


def read_manifest(path: Path) -> list[ManifestRow]:
    """Read a manifest's rows, or raise `InputRejected`, naming the line where there is one."""
    known = [name for names in _HEADERS.values() for name in names]
    table = read_table(path, known, what="manifest", max_mib=20)
    columns = {f: i for f, names in _HEADERS.items() if (i := table.find(*names)) is not None}
    if "slide" not in columns:
        raise InputRejected("The manifest has no header row with a column named slide.")
    if not table.rows:
        raise InputRejected("The manifest lists no slides.")
    keys = [header_key(name) for name in table.header]
    orders = proven_orders(table.texts(columns["collected"]) if "collected" in columns else ())
    return [
        _row(line, cells, keys, columns, path.parent, orders)
        for line, cells in zip(table.lines, table.rows, strict=True)
    ]


def _row(
    line: int,
    cells: Sequence[str],
    keys: Sequence[str],
    columns: dict[str, int],
    folder: Path,
    date_orders: set[str],
) -> ManifestRow:
    values = {field: cells[i] for field, i in columns.items() if cells[i]}
    given = {field: value for field, value in values.items() if not is_missing(value)}
    if "slide" not in given:
        raise InputRejected(f"Line {line} names no slide.")
    # The other fields keep NA as text: it may be a site.
    source = {field: given if field in _MAY_BE_NA else values for field in Biopsy.model_fields}
    fields = {field: texts[field] for field, texts in source.items() if field in texts}
    if "collected" in fields:
        fields["collected"] = _date(fields["collected"], date_orders, line)
    mpp = _mpp(given["mpp"], line) if "mpp" in given else None
    whole = {key: text for key, text in zip(keys, cells, strict=True) if not is_missing(text)}
    drawn = next(filter(None, map(whole.get, _ANNOTATIONS)), None)
    roi, annotations = (_path(t, folder, line) if t else None for t in (given.get("roi"), drawn))
    slide, biopsy = _path(given["slide"], folder, line), given.get("biopsy")
    split, block = given.get("split"), given.get("block")
    return ManifestRow(line, slide, biopsy, fields, mpp, roi, split, annotations, whole, block)


def _path(text: str, folder: Path, line: int) -> Path:
    path = Path(text.replace("\\", "/"))
    longest_name = max((len(name.encode()) for name in path.parts), default=0)
    if longest_name > _MAX_NAME_BYTES or len(text.encode()) > _MAX_PATH_BYTES:
        raise InputRejected(f"Line {line} gives a path that is too long for a file.")
    return folder / path


def _date(value: str, orders: set[str], line: int) -> str:
    try:
        return parse_date(value, orders)
    except InputRejected as error:
        raise InputRejected(
            f"Line {line} gives collected as {value[:30]!r}, which {error}"
        ) from None


def _mpp(value: str, line: int) -> float:
    # No pixel is a thousand micrometres wide, so a comma is always a decimal one.
    number = re.sub(r"[uµ\u03bc]m(/px|/pixel)?$", "", value).replace(",", ".")
    try:
        return check_mpp(float(number))
    except (ValueError, InputRejected):
        raise InputRejected(
            f"Line {line} gives mpp as {value[:20]!r}, which is not a microscope's pixel size in "
            "µm, such as 0.25."
        ) from None
