"""A CSV manifest: one row for each slide."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathotyper.errors import InputRejected
from pathotyper.slides import check_mpp
from pathotyper.workspace import Biopsy

SUFFIXES = (".csv", ".tsv")
MAX_BYTES = 20 * 2**20

_HEADERS = {
    "slide": ("slide", "slidepath", "slidefile", "path", "filepath", "file", "filename", "slides"),
    "biopsy": ("biopsy", "biopsyid", "biopsyname"),
    "subject": ("subject", "subjectid"),
    "visit": ("visit", "visitid"),
    "site": ("site", "siteid"),
    "joint": ("joint",),
    "batch": ("batch", "batchid"),
    "mpp": ("mpp", "pixelsize", "pixelsizeum", "umperpixel", "umperpx", "umpx", "micronsperpixel"),
    "roi": ("roi", "roifile", "region", "regionfile"),
}
"""Each field's headers, in lower case and without punctuation. The earliest present is used."""
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}
"""How R, pandas and people write an empty cell. A biopsy's own fields keep these as text."""


@dataclass(frozen=True)
class ManifestRow:
    line: int
    slide: Path
    biopsy: str | None
    fields: dict[str, str]
    """Those of `Biopsy` that the row fills."""
    mpp: float | None
    roi: Path | None


def read_manifest(path: Path) -> list[ManifestRow]:
    """Raises `InputRejected`, naming the line where there is one."""
    text = _text(path)
    separator, header_line, header = _find_header(text)
    columns = _columns(header, header_line)
    rows = []
    for line, cells in _records(text, separator, strict=True):
        if line <= header_line or not any(cells):
            continue
        if any(cells[len(header) :]):
            raise InputRejected(
                f"Line {line} has more values than the header has columns. "
                f"Put quotes around a value that holds {separator!r}."
            )
        values = {field: cells[i] for field, i in columns.items() if i < len(cells) and cells[i]}
        rows.append(_row(line, values, path.parent))
    if not rows:
        raise InputRejected("The manifest lists no slides.")
    return rows


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputRejected(f"The manifest is larger than {MAX_BYTES // 2**20} MiB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputRejected('The manifest is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except OSError as error:
        cause = (error.strerror or "input error").lower()
        raise InputRejected(f"The manifest cannot be read: {cause}.") from None


def _records(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its cells."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise InputRejected(
            f"Line {line} has a stray quote, or a value that is too long."
        ) from None


def _key(header: str) -> str:
    """The letters of a header, without a unit or remark in brackets."""
    bare = re.sub(r"\(.*\)|\[.*\]", "", header).casefold()
    return re.sub(r"[\W_]", "", bare).replace("\u03bc", "u")


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator and the row that give the most known columns, one of them for the slide."""
    known = {name for names in _HEADERS.values() for name in names}
    candidates = [
        (separator, line, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_records(text, separator, strict=False), _TITLE_ROWS)
        if any(_key(cell) in _HEADERS["slide"] for cell in cells)
    ]
    if not candidates:
        raise InputRejected("The manifest has no header row with a column named slide.")
    return max(candidates, key=lambda c: (sum(_key(cell) in known for cell in c[2]), len(c[2])))


def _columns(header: list[str], line: int) -> dict[str, int]:
    keys = [_key(cell) for cell in header]
    columns = {}
    for field, names in _HEADERS.items():
        if name := next((name for name in names if name in keys), None):
            if keys.count(name) > 1:
                raise InputRejected(f"Line {line} has two columns for {field}. Remove one.")
            columns[field] = keys.index(name)
    return columns


def _row(line: int, values: dict[str, str], folder: Path) -> ManifestRow:
    given = {field: value for field, value in values.items() if value.casefold() not in _MISSING}
    if "slide" not in given:
        raise InputRejected(f"Line {line} names no slide.")
    if any("\0" in value for value in values.values()):
        raise InputRejected(f"Line {line} holds a NUL character.")
    paths = {f: folder / given[f].replace("\\", "/") for f in ("slide", "roi") if f in given}
    fields = {field: values[field] for field in Biopsy.model_fields if field in values}
    mpp = _mpp(given["mpp"], line) if "mpp" in given else None
    return ManifestRow(line, paths["slide"], given.get("biopsy"), fields, mpp, paths.get("roi"))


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
