"""The cells of an XLSX workbook, as the text that a CSV file would hold."""

import datetime
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from pathotyper.errors import InputRejected

Record = tuple[int, list[str]]
"""A row's first line, and its cells."""

_MAX_UNPACKED_MIB = 500


def read_sheets(path: Path, what: str) -> dict[str, list[Record]]:
    """The visible sheets that hold anything, by name. A formula gives its stored result."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_MIB * 2**20:
                raise InputRejected(f"The {what} unpacks to more than {_MAX_UNPACKED_MIB} MiB.")
        # openpyxl warns of each feature that it would lose in saving, which is not done here.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = {s.title: _records(s) for s in book.worksheets if s.sheet_state == "visible"}
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError):
        raise InputRejected(
            f"The {what} is damaged, has a password, or is not an XLSX workbook. Save it again."
        ) from None
    if not any(sheets.values()):
        raise InputRejected(f"The {what} has no header row.")
    return {name: records for name, records in sheets.items() if records}


def _records(sheet: Any) -> list[Record]:
    sheet.reset_dimensions()  # some programs state a size that cuts the sheet short
    rows = ([_text(cell) for cell in row] for row in sheet.iter_rows())
    return [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return f"{value:0{len(cell.number_format)}}"  # an id such as 007, stored as 7
    if type(value) in (int, float) and "%" in cell.number_format:
        return f"{100 * value:.15g}%"
    return str(value).strip()
