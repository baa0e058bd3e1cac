"""The spatial read-outs of one biopsy, from its table of cells."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import shapely

from pathotyper.analysis.cells import Outlines
from pathotyper.analysis.report import report_content
from pathotyper.core.arrays import Floats, Ints
from pathotyper.readouts.distances.spatial import (
    LEAST_NUCLEI,
    clustering_index,
    hypertrophy_index,
    nearest_distances_um,
)
from pathotyper.stages.features.shape import measure_eccentricities

_MOST_SHAPES = 30_000
"""Nuclei of a type whose outline is measured. So many give a skew to about 0.014."""
_STRIP_UM = 100


def spatial_columns(report: Path, cells_file: Path, types: Sequence[str]) -> dict[str, float]:
    """Return a biopsy's spatial read-outs.

    Cells are neighbours only within a scene, and what it has too few cells for is NaN.
    """
    slides = report_content(report.read_bytes())["provenance"]["slides"]
    columns = ["slide", "scene", "x", "y", "cell_type"]
    cells = pq.read_table(cells_file, columns=columns, read_dictionary=["cell_type"]).to_pandas()
    scenes: dict[Any, Any] = cells.groupby(["slide", "scene"]).indices
    pixel_um = np.empty((len(cells), 2))
    for (slide, scene), rows in scenes.items():
        pixel_um[rows] = slides[slide]["scenes"][scene]["pixel_size_um"]
    xy_um = cells[["x", "y"]].to_numpy() * pixel_um
    of_type = {name: (cells["cell_type"] == name).to_numpy() for name in types}
    places = {
        name: [_in_strips(xy_um[rows[chosen[rows]]]) for rows in scenes.values()]
        for name, chosen in of_type.items()
    }
    found = {}
    for name in types:
        counts = sum(len(xy) * clustering_index(xy) for xy in places[name] if len(xy))
        found[f"{name}_clustering_index"] = counts / (np.count_nonzero(of_type[name]) or np.nan)
    samples = {name: _spread_sample(np.flatnonzero(chosen)) for name, chosen in of_type.items()}
    outlines = _read_outlines(cells_file, np.sort(np.concatenate(list(samples.values()))))
    for name, rows in samples.items():
        found[f"{name}_hypertrophy_index"] = _hypertrophy(outlines[rows], pixel_um[rows])
    for source, target in product(types, repeat=2):
        distances = [
            nearest_distances_um(sources, None if source == target else targets)
            for sources, targets in zip(places[source], places[target], strict=True)
        ]
        every = pd.Series(np.concatenate([np.empty(0), *distances]))
        found[f"{source}_to_{target}_um"] = every[np.isfinite(every)].median()
    return {name: round(float(value), 4) for name, value in found.items()}


def _in_strips(xy_um: Floats) -> Floats:
    """Neighbours in space become neighbours in memory, which makes a tree's search quicker."""
    return xy_um[np.lexsort((xy_um[:, 0], xy_um[:, 1] // _STRIP_UM))]


def _spread_sample(rows: Ints) -> Ints:
    return rows.take(np.linspace(0, len(rows), min(len(rows), _MOST_SHAPES), False).astype(int))


def _read_outlines(cells_file: Path, rows: Ints) -> pd.Series:
    """The WKB of these rows, in order, without holding that of all the others."""
    outlines, start = [], 0
    with pq.ParquetFile(cells_file) as cells:
        for batch in cells.iter_batches(4096, columns=["outline"]):
            first, last = np.searchsorted(rows, [start, start + len(batch)])
            outlines += batch.column(0).take(rows[first:last] - start).to_pylist()
            start += len(batch)
    return pd.Series(outlines, rows, dtype=object)


def _hypertrophy(wkb: pd.Series, pixel_um: Floats) -> float:
    if len(wkb) < LEAST_NUCLEI:
        return np.nan
    polygons = shapely.from_wkb(wkb.to_numpy())
    vertices, owners = shapely.get_coordinates(polygons, return_index=True)
    offsets = np.searchsorted(owners, np.arange(len(wkb) + 1))
    vertices *= pixel_um[owners]
    edges = np.hypot(*np.diff(vertices, axis=0).T) * (np.diff(owners) == 0)
    return hypertrophy_index(
        shapely.area(polygons) * pixel_um.prod(axis=1),
        measure_eccentricities(Outlines(vertices, offsets)),
        np.bincount(owners[1:], edges).astype(float),
    )
