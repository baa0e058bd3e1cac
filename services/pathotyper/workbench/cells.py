"""A scene's cells, from copies of `cells.parquet` that are mapped into memory.

The outlines are most of that file and the first view needs none, so they have a copy of their own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray

from pathotyper.arrays import Bytes, Floats, Geometries, Ints
from pathotyper.records import NotFound
from pathotyper.schema import Record
from pathotyper.store import Store
from pathotyper.store.seeking import SeekingReader
from pathotyper.workbench.copies import cached
from pathotyper.workbench.scenes import ReportedScene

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


@dataclass(frozen=True)
class SceneCells:
    """Every array has a value for each cell of the scene."""

    source: ReportedScene
    table: pa.Table
    """Of the whole biopsy."""
    rows: Ints

    def column(self, name: str) -> NDArray[Any]:
        return np.asarray(self.table[name].to_numpy()[self.rows])

    def within(self, left: float, top: float, right: float, bottom: float) -> "SceneCells":
        """Those centred in a box of level-0 pixels. Boxes that tile a scene share no cell."""
        x, y = self.column("x"), self.column("y")
        inside = (x >= left) & (x < right) & (y >= top) & (y < bottom)
        return SceneCells(self.source, self.table, self.rows[inside])

    def types(self) -> Bytes:
        """Indices into the report's types."""
        types = np.zeros(len(self.rows), np.uint8)
        for index, name in enumerate(self.source.type_names[1:], start=1):
            called = pc.equal(self.table["cell_type"], pa.scalar(name))
            types[called.to_numpy()[self.rows]] = index
        return types

    def probabilities(self) -> Floats:
        """A row for each type."""
        return np.array([self.column(_PROBABILITY + name) for name in self.source.type_names])

    def outlines(self) -> Geometries:
        with _mapped(self.source, outlines=True) as table:
            wkb, first = [np.empty(0, object)], 0
            # To take from the whole column would first join its chunks, at a cost of 100 MB.
            for chunk in table["outline"].chunks:
                here = self.rows[(self.rows >= first) & (self.rows < first + len(chunk))]
                wkb.append(chunk.take(here - first).to_numpy(zero_copy_only=False))
                first += len(chunk)
        return np.asarray(shapely.from_wkb(np.concatenate(wkb)))

    def details(self, cell_id: int) -> CellDetails:
        rows = self.rows[self.column("cell_id") == cell_id]
        if not len(rows):
            raise NotFound("The scene has no such cell.")
        (row,) = self.table.slice(int(rows[0]), 1).drop_columns(["slide", "scene"]).to_pylist()
        return CellDetails(
            x=row.pop("x"),
            y=row.pop("y"),
            cell_type=row.pop("cell_type"),
            probabilities={name: row.pop(_PROBABILITY + name) for name in self.source.type_names},
            facts=row,
        )


@contextmanager
def scene_cells(source: ReportedScene) -> Iterator[SceneCells]:
    with _mapped(source, outlines=False) as table:
        slides, scenes = table["slide"].to_numpy(), table["scene"].to_numpy()
        rows = np.flatnonzero((slides == source.slide) & (scenes == source.scene))
        yield SceneCells(source, table, rows)


@contextmanager
def _mapped(source: ReportedScene, *, outlines: bool) -> Iterator[pa.Table]:
    name = f"{'outlines' if outlines else 'cells'}-{source.version}"
    fill = partial(_copy, source.files, outlines)
    with (
        cached(source.records, source.biopsy_id, name, fill) as folder,
        pa.memory_map(str(folder / _COPY)) as file,
    ):
        yield pa.ipc.open_file(file).read_all()


def _copy(files: Store, outlines: bool, folder: Path) -> None:
    parquet = pq.ParquetFile(pa.PythonFile(SeekingReader(files, "cells.parquet"), "r"))
    schema = pa.schema(f for f in parquet.schema_arrow if (f.name == "outline") == outlines)
    with pa.ipc.new_file(str(folder / _COPY), schema) as copy:
        for group in range(parquet.num_row_groups):
            copy.write_table(parquet.read_row_group(group, schema.names, use_threads=False))
