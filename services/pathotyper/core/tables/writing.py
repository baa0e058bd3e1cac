"""Tables for a spreadsheet to open."""

import codecs
import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

Value = str | float | bool | None


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Value]]) -> None:
    """Write rows to a CSV file. A column that a row lacks is left empty."""
    with path.open("wb") as stream:
        stream_csv(stream, columns, rows)


def stream_csv(
    stream: BinaryIO, columns: Sequence[str], rows: Iterable[Mapping[str, Value]]
) -> None:
    """Write rows to a stream, as `write_csv` does to a file."""
    # Excel reads UTF-8 only after a byte-order mark. A file name need not be valid Unicode.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream, "replace"))
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)


def write_xlsx(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Value]]) -> None:
    """Write rows to an XLSX file, as `write_csv` does.

    Text is stored as text, so it needs no apostrophe.
    """
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def stored(value: Value) -> Cell | Value:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "s"
        if _inert(value) != value:
            cell.quotePrefix = True  # or editing the cell would make it a formula
        return cell

    sheet.append([stored(column) for column in columns])
    for row in rows:
        sheet.append([stored(row.get(column)) for column in columns])
    book.save(path)


def _inert(value: Value) -> Value:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
