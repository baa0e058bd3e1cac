"""The cells of an XLSX workbook, as the text that a CSV file would hold."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pathotyper.core.tables.table import check_extent
from pathotyper.core.zips import check_zip
from pathotyper.errors import InputRejected

Record = tuple[int, list[str]]
"""A row's first line, and its cells."""

_MAX_UNPACKED_MIB = 500


def read_sheets(path: Path, what: str) -> dict[str, list[Record]]:
    """Read the visible sheets that hold anything, by name. A formula gives its stored result."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_zip(archive, what, _MAX_UNPACKED_MIB)
        # openpyxl warns of each feature that it would lose in saving, which is not done here.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = _records(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    except (InputRejected, PermissionError):
        raise
    except Exception:  # zlib, the XML parser and openpyxl each fail in their own ways
        raise InputRejected(
            f"The {what} is damaged, has a password, or is not an XLSX workbook. Save it again."
        ) from None
    if not sheets:
        raise InputRejected(f"The {what} has no header row.")
    return sheets


def _records(sheets: Iterable[Any]) -> dict[str, list[Record]]:
    records: dict[str, list[Record]] = {}
    rows = cells = 0
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a size that cuts the sheet short
        for line, row in enumerate(sheet.iter_rows(), 1):
            rows, cells = rows + 1, cells + len(row)
            check_extent(rows, len(row), cells)
            if any(texts := list(map(_text, row))):
                records.setdefault(sheet.title, []).append((line, texts))
    return records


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
