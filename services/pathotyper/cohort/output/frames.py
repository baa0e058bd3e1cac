"""A data frame as a file that a spreadsheet can open safely."""

from pathlib import Path

import pandas as pd

from pathotyper.tables import write_csv, write_xlsx


def beside(given: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """A user's column that has the name of one of ours is renamed, and kept."""
    return given.rename(columns={name: f"{name}_given" for name in added.columns}).join(added)


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """In the format that the suffix names: `.csv`, `.xlsx` or `.parquet`."""
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
        return
    columns = list(frame.columns)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    write = write_xlsx if path.suffix == ".xlsx" else write_csv
    write(path, columns, (dict(zip(columns, row, strict=True)) for row in cells))
