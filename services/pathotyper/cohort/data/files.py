"""The files that can stand for a table."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pathotyper.core.arrays import Floats
from pathotyper.core.tables import TextTable, read_table
from pathotyper.errors import InputRejected


@dataclass(frozen=True)
class _TypedTable(TextTable):
    """Its numbers never become text, so that hundreds of columns of many rows stay small."""

    frame: pd.DataFrame = field(default_factory=pd.DataFrame)

    def texts(self, column: int) -> list[str]:
        return list(self.frame.iloc[:, column].astype("string").fillna(""))

    def numbers(self, column: int) -> Floats:
        if not pd.api.types.is_numeric_dtype(values := self.frame.iloc[:, column]):
            return super().numbers(column)
        return values.replace([np.inf, -np.inf], np.nan).to_numpy(float, na_value=np.nan)


def stores_numbers(table: TextTable, column: int) -> bool:
    """Return whether the file itself says that the column holds numbers."""
    return isinstance(table, _TypedTable) and table.frame.iloc[:, column].dtype.kind in "fiu"


def table_of(frame: pd.DataFrame) -> TextTable:
    """Return a data frame as a `TextTable`. The frame's index gives the lines."""
    return _TypedTable(list(map(str, frame)), 1, [], frame.index.tolist(), frame=frame)


def open_table(path: Path, expected: Collection[str] = (), what: str = "table") -> TextTable:
    """Open a CSV, TSV, XLSX or Parquet file, or the summary of an output folder."""
    if path.is_dir():
        if not (path := path / "summary.csv").is_file():
            raise InputRejected(f"{path.parent} has no summary.csv, so it is no output folder.")
    elif path.suffix.lower() == ".parquet":
        try:
            frame = pd.read_parquet(path)
        except (OSError, ValueError):
            raise InputRejected(f"The {what} is damaged, or is not a Parquet file.") from None
        frame = frame.reset_index(drop=frame.index.names == [None])
        return table_of(frame.set_axis(range(1, len(frame) + 1)))
    table = read_table(path, expected, what=what)
    if not table.lines:
        raise InputRejected(f"The {what} has a header but no rows.")
    return table
