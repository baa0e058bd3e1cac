"""A data frame as a file that a spreadsheet can open safely."""

import re
from decimal import Decimal
from pathlib import Path

import pandas as pd

from pathotyper.core.tables import write_csv, write_xlsx

_NEGATIVE = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?")


def join_columns(given: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Join our columns to the user's.

    A user's column that has the name of one of ours is renamed, and kept.
    """
    return given.rename(columns={name: f"{name}_given" for name in added.columns}).join(added)


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Write a data frame in the format that the suffix names: `.csv`, `.xlsx` or `.parquet`."""
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
        return
    columns = list(frame.columns)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    write = write_xlsx if path.suffix == ".xlsx" else write_csv
    if write is write_csv:
        cells = [list(map(_unguarded, row)) for row in cells]
    write(path, columns, (dict(zip(columns, row, strict=True)) for row in cells))


def _unguarded(cell: object) -> object:
    """As text, a negative number would get a formula's apostrophe, and R would not read it."""
    return Decimal(cell) if isinstance(cell, str) and _NEGATIVE.fullmatch(cell) else cell
