"""The inner loop of nested cross-validation.

Each outer fold's inner folds are the other outer folds. So a fit that leaves out folds i and j is
scored on j to choose for i, and on i to choose for j, which halves the work.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xgboost

from pathotyper.core.arrays import Floats, Ints
from pathotyper.stages.classification.classifier import margins
from pathotyper.training.cells.calibration import fit_temperature, surprise
from pathotyper.training.cells.grid import ROUNDS
from pathotyper.training.cells.trees import LabelledCells, Tuning, grow, training_matrix

_WORTH_MORE_ROUNDS = 0.98
"""The loss must fall to this share of the last checkpoint's, or the later ones are skipped."""


class Choice(NamedTuple):
    """The best setting for one outer fold, judged without that fold."""

    tuning: Tuning
    loss: float
    scores: Floats
    """The inner folds' held-out scores, for calibration. The outer fold's own rows are 0."""


class Search(NamedTuple):
    by_fold: list[Choice]
    overall: Tuning
    """The best over all folds, for the final model."""


def fits_in_search(folds: int, settings: int) -> int:
    return folds * (folds - 1) // 2 * (1 + settings)


def search(
    cells: LabelledCells,
    classes: int,
    fold: Ints,
    settings: Sequence[Mapping[str, float]],
    on_fit: Callable[[], None],
) -> Search:
    """Choose among `settings` and `ROUNDS` by calibrated log loss. There must be three folds."""
    folds = range(fold.max() + 1)
    held = [cells.take(fold == each) for each in folds]
    matrices = {}
    for pair in itertools.combinations(folds, 2):
        matrices[pair] = training_matrix(cells.take(~np.isin(fold, pair)), classes)
        on_fit()

    best: dict[int, Choice] = {}
    totals = []
    for parameters in settings:
        scores = np.zeros((len(ROUNDS), len(folds), len(fold), classes), np.float32)
        for (i, j), matrix in matrices.items():
            on_i, on_j = _checkpoints(matrix, classes, parameters, (held[i], held[j]))
            scores[:, j, fold == i], scores[:, i, fold == j] = on_i, on_j
            on_fit()
        for rounds, by_outer in zip(ROUNDS, scores, strict=True):
            tuning, total = Tuning(parameters, rounds), 0.0
            for outer in folds:
                inner = fold != outer
                loss = _loss(by_outer[outer, inner], cells.take(inner))
                total += loss
                if outer not in best or loss < best[outer].loss:
                    best[outer] = Choice(tuning, loss, by_outer[outer].copy())
            totals.append((total, tuning))
    return Search([best[each] for each in folds], min(totals, key=lambda pair: pair[0])[1])


def _checkpoints(
    matrix: xgboost.DMatrix,
    classes: int,
    parameters: Mapping[str, float],
    held: Sequence[LabelledCells],
) -> list[Floats]:
    """For each held-out set, (checkpoint, cell, class) scores.

    Once a set has stopped gaining, its last scores stand for the later checkpoints. Each stops
    by its own loss, so that neither has a say in the choice for which the other is scored.
    """
    scores: list[list[Floats]] = [[] for _ in held]
    gaining = dict.fromkeys(range(len(held)), np.inf)
    booster = None
    for rounds in ROUNDS:
        for index, last in list(gaining.items()):
            booster = grow(matrix, classes, Tuning(parameters, rounds), booster)
            scores[index].append(margins(booster, held[index].features))
            gaining[index] = _loss(scores[index][-1], held[index])
            if gaining[index] >= _WORTH_MORE_ROUNDS * last:
                del gaining[index]
    return [np.stack(own + own[-1:] * (len(ROUNDS) - len(own))) for own in scores]


def _loss(scores: Floats, cells: LabelledCells) -> float:
    weights = cells.weights()
    return surprise(scores / fit_temperature(scores, cells.labels, weights), cells.labels, weights)
