"""A table's cells as text, and its columns by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from pathotyper.core.arrays import Floats
from pathotyper.core.tables.values import is_missing, parse_number, proven_marks
from pathotyper.errors import InputRejected

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELLS = 2_000_000, 100_000, 50_000_000

_COLUMNS_NAMED = 80
_LONGEST_HEADER = 200


def check_extent(rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    limits = (
        (rows, _MAX_ROWS, "rows"),
        (columns, _MAX_COLUMNS, "columns"),
        (cells, _MAX_CELLS, "cells"),
    )
    for count, most, things in limits:
        if count > most:
            raise InputRejected(f"The table has more than {most:,} {things}, empty ones included.")


def header_key(header: str) -> str:
    """Return the letters and digits of a header, without a unit or remark in brackets.

    >>> header_key("Pixel size (µm)"), header_key("Subject_ID")
    ('pixelsize', 'subjectid')
    """
    bare = re.sub(r"\(.*\)|\[.*\]", "", header[:_LONGEST_HEADER]).casefold()
    return re.sub(r"[\W_]", "", bare).replace("\u03bc", "u")


@dataclass(frozen=True)
class TextTable:
    """A user's table.

    Cells stay text until `numbers` is asked for, so that `007` keeps its zeros.
    """

    header: Sequence[str]
    header_line: int
    rows: Sequence[Sequence[str]]
    """Without the blank ones. Each is as wide as the header."""
    lines: Sequence[int]
    """Where each row starts in the file, from 1."""
    usual_mark: str | None = "."
    """How to read 1.234 if no number in the table settles it. None where either way is usual."""
    stores_points: bool = False
    """A workbook's numbers come with a decimal point, whatever its text cells have."""

    def find(self, *names: str) -> int | None:
        """Return the column of the first name that has one, whatever its case and punctuation."""
        for name in names:
            if len(found := self._matches(name)) > 1:
                raise InputRejected(
                    f"Line {self.header_line} has two columns for {name}. Remove or rename one."
                )
            if found:
                return found[0]
        return None

    def column(self, name: str) -> int:
        """Return the column of that name, as `find` does, or raise `InputRejected`."""
        if (found := self.find(name)) is None:
            more = ", ..." if len(self.header) > _COLUMNS_NAMED else "."
            present = ", ".join(repr(cell[:40]) for cell in self.header[:_COLUMNS_NAMED])
            raise InputRejected(f"The table has no column {name!r}. It has {present}{more}")
        return found

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(self, column: int) -> Floats:
        """Return a column's numbers, with NaN where one is missing.

        Anything else that is no number is refused by its line.
        """
        texts = self.texts(column)
        mark = next(proven_marks(texts), None)
        if mark == "." and (plain := _plain_numbers(texts)) is not None:
            return plain
        values = {text: self._number(text, mark, column) for text in dict.fromkeys(texts)}
        return np.array([values[text] for text in texts], dtype=float)

    def _matches(self, name: str) -> list[int]:
        """The closest ones, so that CD4+ and CD4- can each be named."""
        exact, loose = self._columns
        return exact.get(name.strip().casefold()) or loose.get(header_key(name.strip()), [])

    @cached_property
    def _columns(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        """By header, without regard to case; and by its key."""
        forms: tuple[dict[str, list[int]], dict[str, list[int]]] = {}, {}
        for column, name in enumerate(self.header):
            for form, key in zip(forms, (name.casefold(), header_key(name)), strict=True):
                if key:
                    form.setdefault(key, []).append(column)
        return forms

    @cached_property
    def _proven_mark(self) -> str | None:
        """One cell such as visit 2.1 must not outvote the decimal commas of the others."""
        marks = set(proven_marks(set(chain.from_iterable(self.rows))))
        return marks.pop() if len(marks) == 1 else None

    def _number(self, text: str, mark: str | None, column: int) -> float:
        if is_missing(text):
            return np.nan
        if self.stores_points and "." in text and "," not in text:
            mark = "."
        elif mark is None and ("." in text or "," in text):
            mark = self._proven_mark or (None if "," in text else self.usual_mark)
        readings = {parse_number(text, m) for m in mark or ".,"} - {None}
        if len(readings) > 1:
            problem = (
                "where the mark may be a decimal one or may group thousands. "
                "Save the table as XLSX, or with decimal points, commas between values and no "
                "thousands marks"
            )
        elif (value := next(iter(readings), None)) is None or not np.isfinite(value):
            problem = "which is not a number like the others. Correct it, or leave it empty"
        else:
            return value
        line = self.lines[self.texts(column).index(text)]
        raise InputRejected(f"Line {line} gives {self.header[column]} as {text[:30]!r}, {problem}.")


def _plain_numbers(texts: Sequence[str]) -> Floats | None:
    """The quick way, for the long columns that programs write."""
    try:
        values = np.array([text or "nan" for text in texts], dtype=float)
    except ValueError:
        return None
    # Python would read the id 1_2 as 12.
    return None if np.isinf(values).any() or "_" in "".join(texts) else values
