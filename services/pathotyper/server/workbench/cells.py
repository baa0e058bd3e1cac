"""Rows of `cells.parquet`, less their outlines, from a copy that is mapped into memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.schema import Record
from pathotyper.server.workbench.copies import cached
from pathotyper.server.workbench.scenes import ReportedScene

if TYPE_CHECKING:
    import pyarrow as pa

_COPY = "cells.arrow"
_PROBABILITY = "probability_"


class CellDetails(Record):
    x: float
    y: float
    cell_type: str
    probabilities: dict[str, float]
    """By type. A bundle weights its calls, so `cell_type` need not be the most probable."""
    facts: dict[str, int | float | str | None]
    """Its other columns in `cells.parquet`."""


def read_details(source: ReportedScene, row: int) -> CellDetails:
    with _mapped(source) as table:
        (cell,) = table.slice(row, 1).drop_columns(["slide", "scene"]).to_pylist()
    return CellDetails(
        x=cell.pop("x"),
        y=cell.pop("y"),
        cell_type=cell.pop("cell_type"),
        probabilities={name: cell.pop(_PROBABILITY + name) for name in source.type_names},
        facts=cell,
    )


def read_probabilities(source: ReportedScene, rows: Ints) -> Floats:
    """Return these rows' probabilities, with the shape (types, cells)."""
    with _mapped(source) as table:
        return np.array([table[_PROBABILITY + name].to_numpy()[rows] for name in source.type_names])


@contextmanager
def _mapped(source: ReportedScene) -> Iterator["pa.Table"]:
    import pyarrow as pa

    name = f"cells-{source.version}"
    with (
        cached(source.records, source.biopsy_id, name, partial(_copy, source)) as folder,
        pa.memory_map(str(folder / _COPY)) as file,
    ):
        yield pa.ipc.open_file(file).read_all()


def _copy(source: ReportedScene, folder: Path) -> None:
    import pyarrow as pa

    parquet = source.files.cells()
    schema = pa.schema([field for field in parquet.schema_arrow if field.name != "outline"])
    with pa.ipc.new_file(str(folder / _COPY), schema) as copy:
        for group in range(parquet.num_row_groups):
            copy.write_table(parquet.read_row_group(group, schema.names, use_threads=False))
