"""Time one round of active learning, and the map of cells, in CPU seconds on one thread.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.quick_model

The features are synthetic: scoring takes as long whatever their values.
"""

import time

import numpy as np

from pathotyper.training.cells.batches import choose_batch
from pathotyper.training.cells.embedding import MAP_CELLS, embed_cells
from pathotyper.training.cells.rounds import fit_quick_model, uncertainty

CELLS, COLUMNS, TYPES, SLIDES, LABELS, BATCH = 1_000_000, 118, 7, 20, 3000, 24


def timed(step: str, work):
    start = time.process_time()
    result = work()
    print(f"| {step} | {time.process_time() - start:.2f} |")
    return result


if __name__ == "__main__":
    values = np.random.default_rng(0).standard_normal((CELLS, COLUMNS), dtype=np.float32)
    labels, slides = values[:LABELS, :TYPES].argmax(axis=1), np.arange(CELLS) * SLIDES // CELLS
    available = np.arange(CELLS) >= LABELS
    embed_cells(values[:100])
    print("| Step | Core-seconds |\n| --- | ---: |")
    model = timed(f"Fit {LABELS:,} labels", lambda: fit_quick_model(values[:LABELS], labels, TYPES))
    doubt = timed(f"Score {CELLS:,} cells", lambda: uncertainty(model.probabilities(values)))
    timed(f"Choose {BATCH}", lambda: choose_batch(doubt, slides, values, available, BATCH))
    timed(f"Map {MAP_CELLS:,} cells", lambda: embed_cells(values[:MAP_CELLS]))
