"""Reading a stored `cells.parquet` in parts."""

from typing import TYPE_CHECKING

from pathotyper.core.store import Store
from pathotyper.core.store.seeking import SeekingReader

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile


def open_cell_file(files: Store) -> "ParquetFile":
    """Of a report version's `files`. Only the columns that are read are fetched."""
    # Arrow takes 40 MB, so the API loads it only once somebody looks at cells.
    from pyarrow import PythonFile
    from pyarrow.parquet import ParquetFile

    return ParquetFile(PythonFile(SeekingReader(files, "cells.parquet"), "r"))
