"""A new classifier beside the current one, on the same cells."""

from collections.abc import Sequence

import numpy as np

from pathotyper.arrays import Floats, Ints
from pathotyper.bundles import Bundle, CellsManifest
from pathotyper.classification.classifier import classify
from pathotyper.learning.calibration import confusion_by_patient, f1_scores
from pathotyper.learning.trees import LabelledCells
from pathotyper.schema import Record

_RESAMPLES = 1000


class Comparison(Record):
    """Over the types that both have, by name. The current one may have learnt from these cells."""

    name: str
    version: str
    current_f1: dict[str, float]
    gain: float
    """The new model's mean F1 over those types, less the current one's."""
    gain_interval: tuple[float, float]
    """95%, from resampling subjects."""


def compare(
    cells: LabelledCells, types: Sequence[str], called: Ints, current: Bundle[CellsManifest]
) -> Comparison | None:
    """None if they have no type in common. `cells` must have the columns that `current` reads."""
    theirs = current.manifest.classes
    shared = [index for index, name in enumerate(types) if name in theirs]
    if not shared:
        return None
    # The types that only the current model has share one more column.
    as_ours = np.array([types.index(name) if name in types else len(types) for name in theirs])
    old, new = (
        confusion_by_patient(cells.labels, calls, cells.patients, len(types) + 1)
        for calls in (as_ours[classify(current, cells.features).called], called)
    )

    def f1(tables: Ints) -> Floats:
        return f1_scores(tables.sum(axis=0, dtype=float))[shared]

    draws = np.random.default_rng(0).integers(len(old), size=(_RESAMPLES, len(old)))
    low, high = np.quantile([(f1(new[d]) - f1(old[d])).mean() for d in draws], [0.025, 0.975])
    return Comparison(
        name=current.manifest.name,
        version=current.manifest.version,
        current_f1={types[index]: score for index, score in zip(shared, f1(old), strict=True)},
        gain=(f1(new) - f1(old)).mean(),
        gain_interval=(low, high),
    )
