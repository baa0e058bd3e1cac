"""Fitting the trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xgboost

from pathotyper.arrays import Floats, Ints
from pathotyper.cells import Measures
from pathotyper.classification.classifier import select
from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES, MODEL_MEASURE_NAMES

CONTEXT_COLUMNS_KEPT = 16

# Labelled fields are smaller than a neighbourhood, which biases the other statistics.
_SAME_IN_A_SMALL_FIELD = (
    *("_count", "_mean_distance_um", "_inverse_distance_sum"),
    *("_mean", "_sd", "_zscore", "_difference"),
)

# Shallow trees on few columns each: the labels are noisy, and new slides are unlike the old.
_TREES = {
    "objective": "multi:softprob",
    "max_depth": 4,
    "min_child_weight": 20,
    "subsample": 0.7,
    "colsample_bynode": 0.2,
    "max_bin": 64,
    "seed": 0,
}
_ROUNDS, _RATE = 80, 0.08
_SCOUTING_ROUNDS, _SCOUTING_RATE = 25, 0.25


@dataclass(frozen=True)
class LabelledCells:
    features: Measures
    labels: Ints
    """Indices of classes."""
    patients: Ints

    def weights(self) -> Floats:
        """A patient's cells weigh, together, as the square root of their number."""
        weights = np.bincount(self.patients)[self.patients] ** -0.5
        return np.asarray(weights / weights.mean())


def fit_trees(cells: LabelledCells, classes: int) -> xgboost.Booster:
    """Trees on each cell's own features, and the neighbourhood features that help most.

    A first, quick fit on every column picks those, so that an analysis computes no others.
    """
    unfit = set(MEASURE_NAMES) - set(MODEL_MEASURE_NAMES)
    unfit |= {name for name in CONTEXT_NAMES if not name.endswith(_SAME_IN_A_SMALL_FIELD)}
    usable = [name for name in cells.features.names if name not in unfit]
    scout = _fit(cells, usable, classes, _SCOUTING_ROUNDS, _SCOUTING_RATE)
    gain = scout.get_score(importance_type="total_gain")
    useful = sorted(gain.keys() & CONTEXT_NAMES, key=lambda name: (gain[name], name), reverse=True)
    dropped = set(CONTEXT_NAMES) - set(useful[:CONTEXT_COLUMNS_KEPT])
    return _fit(cells, [name for name in usable if name not in dropped], classes, _ROUNDS, _RATE)


def _fit(
    cells: LabelledCells, names: Sequence[str], classes: int, rounds: int, rate: float
) -> xgboost.Booster:
    matrix = xgboost.DMatrix(
        select(cells.features, names), cells.labels, weight=cells.weights(), feature_names=names
    )
    return xgboost.train(_TREES | {"num_class": classes, "eta": rate}, matrix, rounds)
