"""A manifest: one row for each slide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathotyper.errors import InputRejected
from pathotyper.slides import check_mpp
from pathotyper.tables import is_missing, read_table
from pathotyper.workspace import Biopsy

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
    "subject": (
        *("subject", "subjectid", "usubjid", "patient", "patientid", "participant"),
        *("participantid", "caseid", "donor", "donorid", "animal", "animalid", "mouse", "mouseid"),
    ),
    "visit": ("visit", "visitid", "visitname", "visitnumber", "timepoint"),
    "site": ("site", "siteid"),
    "joint": ("joint",),
    "batch": ("batch", "batchid"),
    "mpp": ("mpp", "pixelsize", "pixelsizeum", "umperpixel", "umperpx", "umpx", "micronsperpixel"),
    "split": ("split",),
    "roi": ("roi", "roifile", "region", "regionfile"),
}
"""Each field's headers, in lower case and without punctuation. The earliest present is used."""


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
    cells: dict[str, str]
    """The whole row, by header."""


def read_manifest(path: Path) -> list[ManifestRow]:
    """Raises `InputRejected`, naming the line where there is one."""
    known = [name for names in _HEADERS.values() for name in names]
    table = read_table(path, known, what="manifest", max_mib=20)
    columns = {f: i for f, names in _HEADERS.items() if (i := table.find(*names)) is not None}
    if "slide" not in columns:
        raise InputRejected("The manifest has no header row with a column named slide.")
    if not table.rows:
        raise InputRejected("The manifest lists no slides.")
    return [
        _row(line, cells, table.header, columns, path.parent)
        for line, cells in zip(table.lines, table.rows, strict=True)
    ]


def _row(
    line: int, cells: Sequence[str], header: Sequence[str], columns: dict[str, int], folder: Path
) -> ManifestRow:
    values = {field: cells[i] for field, i in columns.items() if cells[i]}
    # A biopsy's own fields keep NA as text: it may be a site.
    given = {field: value for field, value in values.items() if not is_missing(value)}
    if "slide" not in given:
        raise InputRejected(f"Line {line} names no slide.")
    paths = {f: folder / given[f].replace("\\", "/") for f in ("slide", "roi") if f in given}
    fields = {field: values[field] for field in Biopsy.model_fields if field in values}
    mpp = _mpp(given["mpp"], line) if "mpp" in given else None
    biopsy, split = given.get("biopsy"), given.get("split")
    whole = dict(zip(header, cells, strict=True))
    return ManifestRow(line, paths["slide"], biopsy, fields, mpp, paths.get("roi"), split, whole)


def _mpp(value: str, line: int) -> float:
    # No pixel is a thousand micrometres wide, so a comma is always a decimal one.
    number = re.sub(r"\s*[uµ\u03bc]m(/px|/pixel)?$", "", value).replace(",", ".")
    try:
        return check_mpp(float(number))
    except (ValueError, InputRejected):
        raise InputRejected(
            f"Line {line} gives mpp as {value[:20]!r}, which is not a microscope's pixel size in "
            "µm, such as 0.25."
        ) from None
