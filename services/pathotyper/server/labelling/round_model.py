"""Fitting the quick classifier of a labelling round."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pathotyper.core.store.cache import DiskCache
from pathotyper.server.labelling.anchors import SceneKey, by_scene, labels_by_row
from pathotyper.server.labelling.feature_cache import open_cells, shared_columns
from pathotyper.server.labelling.records.jobs import CellLabel, JobInputs
from pathotyper.server.labelling.records.sources import SourceAnalysis
from pathotyper.stages.process import Progress
from pathotyper.training.cells.rounds import QuickModel, fit_quick_model


class RoundModel(NamedTuple):
    quick: QuickModel | None
    """None until two types have labels. Its types are the model's `type_names`."""
    labels: dict[SceneKey, dict[int, CellLabel]]
    """For every scene that has cells, its labels by row."""
    cells: dict[SceneKey, int]
    columns: list[str]
    """The features that it reads."""


def fit_round_model(inputs: JobInputs, cache: DiskCache, progress: Progress) -> RoundModel:
    """Fit the quick classifier to the current labels.

    This is the first half of a job's progress. With labels of fewer than two types, `quick` is
    None.
    """
    given, types = by_scene(inputs.labels), inputs.model.type_names

    def reading() -> Iterator[SourceAnalysis]:
        for done, source in enumerate(inputs.sources):
            progress("Reading the cells' features", done / len(inputs.sources) / 2)
            yield source

    columns = shared_columns(cache, reading())
    labels, cells, values = {}, {}, []
    numbers: list[int] = []
    for source in inputs.sources:
        with open_cells(cache, source, columns) as scenes:
            for key, extent, centres_um, table in scenes:
                labels[key] = labels_by_row(given[key], centres_um, extent.pixel_size)
                cells[key] = len(centres_um)
                typed = {row: label.type for row, label in labels[key].items() if label.type}
                values.append(table[list(typed)])
                numbers += map(types.index, typed.values())
    if len(set(numbers)) < 2:
        return RoundModel(None, labels, cells, columns)
    quick = fit_quick_model(np.vstack(values), np.array(numbers), len(types))
    return RoundModel(quick, labels, cells, columns)
