"""Fitting the trees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xgboost

from pathotyper.analysis.cells import Measures
from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES, MODEL_MEASURE_NAMES
from pathotyper.stages.classification.classifier import select

CONTEXT_COLUMNS_KEPT = 16

# Labelled fields are smaller than a neighbourhood, which biases the other statistics.
_SAME_IN_A_SMALL_FIELD = (
    *("_count", "_mean_distance_um", "_inverse_distance_sum"),
    *("_mean", "_sd", "_zscore", "_difference"),
)
_BINS = 64


class Tuning(NamedTuple):
    parameters: Mapping[str, float]
    """By XGBoost's names."""
    rounds: int


# Shallow trees on few columns each: the labels are noisy, and new slides are unlike the old.
_CAUTIOUS = {"max_depth": 4, "min_child_weight": 20, "subsample": 0.7, "colsample_bynode": 0.2}
STARTER_TUNING = Tuning(_CAUTIOUS | {"learning_rate": 0.08}, rounds=80)


@dataclass(frozen=True)
class LabelledCells:
    features: Measures
    labels: Ints
    """Indices of classes."""
    patients: Ints
    """A small number for each subject, or for each slide whose subject is unknown."""

    def take(self, rows: Bools | Ints) -> "LabelledCells":
        features = Measures(self.features.names, self.features.values[rows])
        return LabelledCells(features, self.labels[rows], self.patients[rows])

    def weights(self) -> Floats:
        """Return a weight for each cell.

        A patient's cells weigh, together, as the square root of their number.
        """
        weights = np.bincount(self.patients)[self.patients] ** -0.5
        return np.asarray(weights / weights.mean())


def usable_columns(names: Iterable[str]) -> list[str]:
    """Return those of `names` that a classifier may read. Others need not be kept for training."""
    unfit = set(MEASURE_NAMES) - set(MODEL_MEASURE_NAMES)
    unfit |= {name for name in CONTEXT_NAMES if not name.endswith(_SAME_IN_A_SMALL_FIELD)}
    return [name for name in names if name not in unfit]


def fit_trees(
    cells: LabelledCells,
    classes: int,
    tuning: Tuning = STARTER_TUNING,
    among: Sequence[str] | None = None,
) -> xgboost.Booster:
    """Fit trees on the best columns `among` those named, or among all."""
    return grow(training_matrix(cells, classes, among), classes, tuning)


def training_matrix(
    cells: LabelledCells, classes: int, among: Sequence[str] | None = None
) -> xgboost.DMatrix:
    """Return a matrix of each cell's own features and the most helpful neighbourhood features.

    A quick fit on every column picks those, so that an analysis computes no others.
    """
    usable = usable_columns(among or cells.features.names)
    context = set(CONTEXT_NAMES).intersection(usable)
    if len(context) <= CONTEXT_COLUMNS_KEPT:
        return _matrix(cells, usable)
    # With a few hundred labels, the usual least weight of a leaf would allow no split at all.
    leaf = min(_CAUTIOUS["min_child_weight"], len(cells.labels) / 200)
    scouting = Tuning(_CAUTIOUS | {"learning_rate": 0.25, "min_child_weight": leaf}, rounds=25)
    gain = grow(_matrix(cells, usable), classes, scouting).get_score(importance_type="total_gain")
    useful = sorted(gain.keys() & context, key=lambda name: (gain[name], name), reverse=True)
    dropped = context - set(useful[:CONTEXT_COLUMNS_KEPT])
    return _matrix(cells, [name for name in usable if name not in dropped])


def grow(
    matrix: xgboost.DMatrix, classes: int, tuning: Tuning, onto: xgboost.Booster | None = None
) -> xgboost.Booster:
    """Grow trees until there are `tuning.rounds`, counting those that `onto` has already."""
    fixed = {"objective": "multi:softprob", "num_class": classes, "max_bin": _BINS, "seed": 0}
    # Otherwise a fit's random draws would depend on the fits that its thread made before.
    fixed["seed_per_iteration"] = True
    booster = onto or xgboost.Booster({**fixed, **tuning.parameters}, [matrix])
    for number in range(booster.num_boosted_rounds(), tuning.rounds):
        booster.update(matrix, number)
    return booster


def _matrix(cells: LabelledCells, names: Sequence[str]) -> xgboost.DMatrix:
    return xgboost.DMatrix(
        select(cells.features, names), cells.labels, weight=cells.weights(), feature_names=names
    )
