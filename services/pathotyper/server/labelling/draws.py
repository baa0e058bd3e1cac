"""Cells drawn at random: equally many from each biopsy, and any of its cells as likely as another.

Each biopsy's cells stand in one fixed random order. A cell that is passed over stays first in
line, so nobody can thin out the hard ones.
"""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from pathotyper.server.labelling.anchors import SceneKey
from pathotyper.server.labelling.feature_cache import SceneCells
from pathotyper.server.labelling.records.jobs import CellLabel
from pathotyper.server.labelling.records.places import Place


def next_draws(
    seed: str,
    scenes: Sequence[SceneCells],
    labels: Mapping[SceneKey, dict[int, CellLabel]],
    count: int,
) -> list[tuple[int, Place]]:
    """Draw a biopsy's next cells, each with the number of its cells that were drawn before it."""
    starts = np.cumsum([0, *(len(scene.centres_um) for scene in scenes)])
    done = [
        start + row
        for scene, start in zip(scenes, starts, strict=False)
        for row, label in labels[scene.key].items()
        if label.drawn
    ]
    rng = np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))
    first = rng.permutation(starts[-1])[: len(done) + count]
    coming = first[~np.isin(first, done)][:count]
    draws = []
    for scene, start, end in zip(scenes, starts, starts[1:], strict=False):
        turns = np.flatnonzero((start <= coming) & (coming < end))
        rows, labelled = coming[turns] - start, labels[scene.key]
        for turn, row, place in zip(turns.tolist(), rows.tolist(), scene.places(rows), strict=True):
            draws.append((len(done) + turn, labelled[row].place if row in labelled else place))
    return draws
