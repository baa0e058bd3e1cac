"""The map of a sample of a model's cells."""

import numpy as np

from pathotyper.core.store.cache import DiskCache
from pathotyper.server.labelling.feature_cache import open_cells
from pathotyper.server.labelling.records.jobs import JobInputs
from pathotyper.server.labelling.records.round_results import Point
from pathotyper.server.labelling.round_model import fit_round_model
from pathotyper.stages.process import Progress
from pathotyper.training.cells.embedding import embed_cells, sample_for_map


def draw_map(inputs: JobInputs, cache: DiskCache, progress: Progress) -> list[Point]:
    model, (quick, labels, cells, columns) = inputs.model, fit_round_model(inputs, cache, progress)
    if not cells:
        return []
    ends = np.cumsum(list(cells.values()))
    starts = {key: end - cells[key] for key, end in zip(cells, ends, strict=True)}
    labelled = np.zeros(ends[-1], bool)
    labelled[[starts[key] + row for key in labels for row in labels[key]]] = True
    sample = sample_for_map(labelled)

    places, tables = [], []
    for source in inputs.sources:
        with open_cells(cache, source, columns) as scenes:
            for scene in scenes:
                rows, own = sample - starts[scene.key], labels[scene.key]
                rows = rows[(rows >= 0) & (rows < cells[scene.key])]
                found = zip(rows.tolist(), scene.places(rows), strict=True)
                places += [own[row].place if row in own else place for row, place in found]
                tables.append(scene.values[rows])
    values = np.vstack(tables)

    progress("Placing the cells", 0.5)
    numbers = [model.type_number(name) for name in model.type_names]
    guesses = [numbers[i] for i in quick.probabilities(values).argmax(axis=1)] if quick else None
    return [
        Point(places[row], u, v, guesses[row] if guesses else None)
        for row, (u, v) in enumerate(embed_cells(values).astype(float).round(4).tolist())
    ]
