"""The settings among which cross-validation chooses."""

import itertools
from collections import Counter

import numpy as np

from pathotyper.training.cells.trees import STARTER_TUNING

ROUNDS = (10, 100, 200, 400)
"""The study's `n_estimators`. One fit passes through them all."""

_STUDY_GRID: dict[str, tuple[float, ...]] = {
    "learning_rate": (0.05, 0.1, 0.2),
    "colsample_bytree": (0.6, 0.8, 1.0),
    "subsample": (0.25, 0.5),
    "max_depth": (6, 12),
    "gamma": (0, 0.1, 0.3),
    "min_child_weight": (1, 5, 10),
}
GRID_POINTS = 3
"""How many of the study's 324 settings are tried by default. Three use every value in the grid."""


def candidates(points: int) -> list[dict[str, float]]:
    """Return `points` settings from the grid of Bell et al., then the starter model's setting.

    Each point takes the values that those before it have used least.
    """
    grid = [tuple(enumerate(values)) for values in itertools.product(*_STUDY_GRID.values())]
    left = [grid[index] for index in np.random.default_rng(0).permutation(len(grid))]
    used: Counter[tuple[int, float]] = Counter()
    chosen = []
    for _ in range(min(points, len(grid))):
        point = min(left, key=lambda point: sum(used[value] for value in point))
        left.remove(point)
        used.update(point)
        chosen.append({name: value for name, (_, value) in zip(_STUDY_GRID, point, strict=True)})
    return [*chosen, dict(STARTER_TUNING.parameters)]
