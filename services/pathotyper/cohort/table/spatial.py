"""The spatial read-outs of one biopsy, from its table of cells."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import shapely

from pathotyper.arrays import Floats, Ints
from pathotyper.cells import Outlines
from pathotyper.features.names import SHAPE_NAMES
from pathotyper.features.shape import measure_shapes
from pathotyper.readouts.spatial import clustering_index, hypertrophy_index, nearest_distances_um

_MOST_SAMPLED = 30_000
"""Cells of a type whose shape, or distance to another type, is measured. So many give a skew to
about 0.014, and a median distance to about 0.4%."""


def spatial_columns(report: Path, cells_file: Path, types: Sequence[str]) -> dict[str, float]:
    """Cells are neighbours only within a scene. What a biopsy has too few cells for is NaN."""
    slides = json.loads(report.read_bytes())["provenance"]["slides"]
    columns = ["slide", "scene", "x", "y", "cell_type"]
    cells = pq.read_table(cells_file, columns=columns, read_dictionary=["cell_type"]).to_pandas()
    scenes: dict[Any, Any] = cells.groupby(["slide", "scene"]).indices
    pixel_um = np.empty((len(cells), 2))
    for (slide, scene), rows in scenes.items():
        pixel_um[rows] = slides[slide]["scenes"][scene]["pixel_size_um"]
    xy_um = cells[["x", "y"]].to_numpy() * pixel_um
    of_type = {name: (cells["cell_type"] == name).to_numpy() for name in types}
    places = {
        name: [xy_um[rows[chosen[rows]]] for rows in scenes.values()]
        for name, chosen in of_type.items()
    }
    found = {}
    for name in types:
        counts = sum(len(xy) * clustering_index(xy) for xy in places[name] if len(xy))
        found[f"{name}_clustering_index"] = counts / (np.count_nonzero(of_type[name]) or np.nan)
    samples = {
        name: np.flatnonzero(chosen)[:: _stride(chosen.sum())] for name, chosen in of_type.items()
    }
    outlines = _read_outlines(cells_file, np.sort(np.concatenate(list(samples.values()))))
    for name, rows in samples.items():
        found[f"{name}_hypertrophy_index"] = _hypertrophy(
            outlines.loc[rows.tolist()], pixel_um[rows]
        )
    for source, target in product(types, repeat=2):
        distances = [
            nearest_distances_um(sources)
            if source == target
            else nearest_distances_um(sources[:: _stride(of_type[source].sum())], targets)
            for sources, targets in zip(places[source], places[target], strict=True)
        ]
        every = pd.Series(np.concatenate([np.empty(0), *distances]))
        found[f"{source}_to_{target}_um"] = every[np.isfinite(every)].median()
    return {name: round(float(value), 4) for name, value in found.items()}


def _stride(count: int) -> int:
    return -(-count // _MOST_SAMPLED) or 1


def _read_outlines(cells_file: Path, rows: Ints) -> pd.Series:
    """The WKB of these rows, in order, without holding that of all the others."""
    outlines, start = [], 0
    with pq.ParquetFile(cells_file) as cells:
        for batch in cells.iter_batches(columns=["outline"]):
            first, last = np.searchsorted(rows, [start, start + len(batch)])
            outlines += batch.column(0).take(rows[first:last] - start).to_pylist()
            start += len(batch)
    return pd.Series(outlines, rows, dtype=object)


def _hypertrophy(wkb: pd.Series, pixel_um: Floats) -> float:
    vertices, owners = shapely.get_coordinates(
        shapely.get_exterior_ring(shapely.from_wkb(wkb.to_numpy())), return_index=True
    )
    distinct = np.diff(owners, append=-1) == 0  # a ring's last vertex repeats its first
    owners = owners[distinct]
    offsets = np.searchsorted(owners, np.arange(len(wkb) + 1))
    shapes = measure_shapes(Outlines(vertices[distinct] * pixel_um[owners], offsets))
    measures = dict(zip(SHAPE_NAMES, shapes.T, strict=True))
    eccentricities = np.sqrt(1 - 1 / measures["aspect_ratio"] ** 2)
    return hypertrophy_index(measures["area_um2"], eccentricities, measures["perimeter_um"])
