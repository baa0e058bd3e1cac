"""The outer loop of nested cross-validation: each cell is typed with its subject left out."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.analysis.cells import Types
from pathotyper.core.arrays import Floats, Ints
from pathotyper.features import CONTEXT_COLUMNS, MEASURE_NAMES, RADII_UM
from pathotyper.stages.classification.classifier import call_types, margins
from pathotyper.training.cells.calibration import fit_temperature
from pathotyper.training.cells.grid import candidates
from pathotyper.training.cells.search import fits_in_search, search
from pathotyper.training.cells.trees import LabelledCells, Tuning, fit_trees
from pathotyper.training.splits import cell_folds

_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)


class Validation(NamedTuple):
    fold: Ints
    held_out: Types
    """From trees that were tuned, fitted and calibrated without the cell's fold."""
    tuning: Tuning
    """For the final model."""
    final_scores: Floats
    """Held-out scores under that one tuning, so on the final model's scale."""
    settings_tried: int
    called_by_labels: dict[int, Ints]
    """The learning curve: calls by the mean number of labels that the trees learnt from."""
    called_by_features: dict[str, Ints]
    """The ablation: calls by the features that the trees could read."""


def cross_validate(
    cells: LabelledCells,
    types: Sequence[str],
    grid_points: int,
    on_progress: Callable[[float], None],
) -> Validation:
    fold = cell_folds(cells.labels, cells.patients)
    folds, settings = int(fold.max()) + 1, candidates(grid_points)
    ablations = _ablations(cells.features.names)
    fits = fits_in_search(folds, len(settings)) + folds * (2 + len(_CURVE_SHARES) + len(ablations))
    shares_done = iter(np.linspace(0, 1, fits + 2)[1:].tolist())
    found = search(cells, len(types), fold, settings, lambda: on_progress(next(shares_done)))
    order = np.random.default_rng(0).permutation(len(fold))

    temperatures = []
    for outer, choice in enumerate(found.by_fold):
        inner, inner_scores = cells.take(fold != outer), choice.scores[fold != outer]
        temperatures.append(fit_temperature(inner_scores, inner.labels, inner.weights()))

    def scores(
        tunings: Sequence[Tuning], share: float = 1, among: Sequence[str] | None = None
    ) -> Floats:
        result = np.empty((len(fold), len(types)), np.float32)
        for outer, tuning in enumerate(tunings):
            rows = order[fold[order] != outer]
            taught = cells.take(rows[: math.ceil(share * len(rows))])
            # A leaf's least weight was tuned for all the labels, and would stunt trees on a few.
            leaf = {"min_child_weight": share * tuning.parameters["min_child_weight"]}
            suited = Tuning({**tuning.parameters, **leaf}, tuning.rounds)
            trees = fit_trees(taught, len(types), suited, among)
            result[fold == outer] = margins(trees, cells.take(fold == outer).features)
            on_progress(next(shares_done))
        return result

    def held_out(share: float = 1, among: Sequence[str] | None = None) -> Types:
        raw = scores([choice.tuning for choice in found.by_fold], share, among)
        return call_types(raw / np.array(temperatures)[fold, None], temperature=1)

    full, labels = held_out(), len(fold) * (folds - 1) / folds
    curve = {round(share * labels): held_out(share).called for share in _CURVE_SHARES}
    ablated = {name: held_out(among=among).called for name, among in ablations.items()}
    return Validation(
        fold,
        full,
        found.overall,
        scores([found.overall] * folds),
        len(settings),
        curve | {round(labels): full.called},
        ablated | {"All features": full.called},
    )


def _ablations(names: Sequence[str]) -> dict[str, list[str]]:
    """The study's steps, from a cell's own measures outwards, then all but the neighbourhoods."""
    own = [name for name in names if name in MEASURE_NAMES]
    radii = {name: CONTEXT_COLUMNS[name].radius_um for name in names if name in CONTEXT_COLUMNS}
    steps = {"Shape and stain": own}
    for reach in RADII_UM:
        near = [name for name, radius_um in radii.items() if radius_um <= reach]
        steps[f"Shape, stain and neighbours within {reach} µm"] = own + near
    steps["Shape, stain and network activations"] = [name for name in names if name not in radii]
    distinct: dict[str, list[str]] = {}
    for title, among in steps.items():
        if 0 < len(among) < len(names) and among not in distinct.values():
            distinct[title] = among
    return distinct
