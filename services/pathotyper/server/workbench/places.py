"""Where a scene's cells lie: an index that is made on first use, and mapped into memory."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pathotyper.server.workbench.copies import cached, mapped
from pathotyper.server.workbench.scenes import ReportedScene

if TYPE_CHECKING:
    import pyarrow as pa

Places: TypeAlias = NDArray[np.void]
"""Of `_PLACE`, from top to bottom."""

_PLACE = np.dtype(
    [("x", "f8"), ("y", "f8"), ("row", "u4"), ("cell_id", "u4"), ("type", "u1")], align=True
)
"""`row` is in `cells.parquet`, and `type` is an index into the report's types."""
_COLUMNS = ("slide", "scene", "x", "y", "cell_id")
_FILE = "places"


@contextmanager
def scene_places(source: ReportedScene) -> Iterator[Places]:
    name = f"index-{source.version}-{source.slide}-{source.scene}"
    with cached(source.records, source.biopsy_id, name, partial(_index, source)) as folder:
        yield mapped(folder / _FILE, _PLACE)


def within(places: Places, left: float, top: float, right: float, bottom: float) -> Places:
    """Return the places in a box of level-0 pixels. Boxes that tile a scene share no cell."""
    # `searchsorted` would first copy the whole column.
    strip = places[bisect_left(places["y"], top) : bisect_left(places["y"], bottom)]
    return strip[(strip["x"] >= left) & (strip["x"] < right)]


def _index(source: ReportedScene, folder: Path) -> None:
    table = source.files.cells().read([*_COLUMNS, "cell_type"], use_threads=False)
    # `to_numpy` would import pandas, which takes as long as all the rest.
    columns = {name: np.from_dlpack(table[name].combine_chunks()) for name in _COLUMNS}
    types = [_type_indices(chunk, source.type_names) for chunk in table["cell_type"].chunks]
    columns |= {"row": np.arange(len(table)), "type": np.concatenate([np.empty(0, int), *types])}
    rows = np.flatnonzero((columns["slide"] == source.slide) & (columns["scene"] == source.scene))
    rows = rows[np.argsort(columns["y"][rows])]
    places = np.zeros(len(rows), _PLACE)
    for name in _PLACE.names or ():
        places[name] = columns[name][rows]
    places.tofile(folder / _FILE)


def _type_indices(called: "pa.Array[pa.StringScalar]", names: list[str]) -> NDArray[np.int_]:
    encoded = called.dictionary_encode()
    indices = np.array([names.index(str(name)) for name in encoded.dictionary], int)
    return np.asarray(indices[np.asarray(np.from_dlpack(encoded.indices), int)])
