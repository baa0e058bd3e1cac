"""From a CSV, TSV or XLSX file to a `TextTable`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pathotyper.core.tables.table import TextTable, check_extent, header_key
from pathotyper.core.tables.values import is_missing, is_number
from pathotyper.core.tables.workbook import Record, read_sheets
from pathotyper.errors import InputRejected

SUFFIXES = (".csv", ".tsv", ".xlsx")

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_SUMMARIES = {"mean", "stdev", "subtotal", "grandtotal"}
_CLOSING = {"total", "totals", "sum", "average", "median"}
"""These may also be categories. They count among ids, or if they stand once, near the end."""
_CLOSING_ROWS = 5
_MOST_CATEGORIES = 10
_GUARD = re.compile(r"^'(?=\s*[=+@-])")
"""The apostrophe that keeps a spreadsheet from running text as a formula."""


def read_table(
    path: Path, expected: Collection[str] = (), *, what: str = "table", max_mib: int = 200
) -> TextTable:
    """Read a table, whatever its separator, title rows and blank rows.

    The header is the row that holds most of the `expected` column names. In a workbook it may be
    on any visible sheet. Errors are `InputRejected`; they call the file `what`, and name the line.
    """
    keys = {header_key(name) for name in expected}
    try:
        if path.stat().st_size > max_mib * 2**20:
            raise InputRejected(f"The {what} is larger than {max_mib} MiB.")
        if path.suffix.lower() == ".xlsx":
            return _from_sheets(read_sheets(path, what), keys, what)
        return _from_text(path.read_text(encoding="utf-8-sig"), keys, what)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputRejected(
            f'The {what} is not UTF-8 text, at line {line}. Save it as "CSV UTF-8".'
        ) from None
    except OSError as error:
        cause = (error.strerror or "input error").lower()
        raise InputRejected(f"The {what} cannot be read: {cause}.") from None


def _from_text(text: str, keys: set[str], what: str) -> TextTable:
    check_extent(rows=text.count("\n"), cells=max(map(text.count, _SEPARATORS)))
    headers = {s: _header(_records(text, s, strict=False), keys) for s in _SEPARATORS}
    separator = max(headers, key=lambda s: (_merit(headers[s][1], keys), -headers[s][0]))
    if not any(headers[separator][1]):
        raise InputRejected(f"The {what} has no header row.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputRejected(f"Line {line} holds a NUL character.")
    # Semicolons are the mark of the countries that write 1.234 for a thousand and more.
    usual_mark = None if separator == ";" else "."
    remedy = f"Put quotes around a value that holds {separator!r}."
    return _table(headers[separator], _records(text, separator, strict=True), usual_mark, remedy)


def _from_sheets(sheets: dict[str, list[Record]], keys: set[str], what: str) -> TextTable:
    headers = {name: _header(records, keys) for name, records in sheets.items()}
    merits = {name: _merit(cells, keys) for name, (_, cells) in headers.items()}
    best = max(merits, key=merits.__getitem__)
    if rivals := [name for name in merits if name != best and merits[name][0] == merits[best][0]]:
        raise InputRejected(
            f"Sheets {best!r} and {rivals[0]!r} could each be the {what}. Keep or show only one."
        )
    table = _table(headers[best], sheets[best], ".", "Give every column a header.")
    return replace(table, stores_points=True)


def _records(text: str, separator: str, *, strict: bool) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    guarded = "'" in text
    line = 1
    try:
        for cells in reader:
            check_extent(columns=len(cells))
            bare = [_GUARD.sub("", cell) for cell in cells] if guarded else cells
            yield line, list(map(str.strip, bare))
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise InputRejected(
                f"Line {line} has a stray quote, or a value that is too long."
            ) from None


def _header(records: Iterable[Record], keys: set[str]) -> Record:
    """There may be none: with the wrong separator, a wide header is one value that is too long."""
    first = islice((record for record in records if any(record[1])), _TITLE_ROWS)
    return max(first, key=lambda record: _merit(record[1], keys), default=(0, []))


def _merit(cells: list[str], keys: set[str]) -> tuple[int, int, int]:
    """How much a row looks like the header: by its known names, its words, and its width."""
    # R and pandas leave the header of their row names empty.
    filled = [cell for cell in cells if cell] + ["row"] * (cells[:1] == [""])
    words = [cell for cell in filled[:200] if not is_missing(cell) and not is_number(cell)]
    return len(keys & set(map(header_key, filled))), len(words), len(filled)


def _table(
    header: Record, records: Iterable[Record], usual_mark: str | None, remedy: str
) -> TextTable:
    header_line, names = header
    width = len(names)
    rows: list[list[str]] = []
    lines = []
    for line, cells in records:
        if line <= header_line or not any(cells) or cells == names:
            continue
        if any(cells[width:]):
            raise InputRejected(
                f"Line {line} has more values than the header has columns. {remedy}"
            )
        check_extent(cells=(len(rows) + 1) * width)
        rows.append(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)
    _refuse_summaries([next(filter(None, row)) for row in rows], lines)
    return TextTable(names, header_line, rows, lines, usual_mark)


def _refuse_summaries(labels: list[str], lines: list[int]) -> None:
    """A row of means would count as one more subject. `labels` are the rows' first filled cells."""
    counts = Counter(labels)
    for label, count in counts.items():
        closing = len(counts) > _MOST_CATEGORIES or (
            count == 1 and label in labels[-_CLOSING_ROWS:]
        )
        if (key := header_key(label)) in _SUMMARIES or (closing and key in _CLOSING):
            line = lines[labels.index(label)]
            raise InputRejected(f"Line {line} ({label}) sums up other rows. Remove it.")
