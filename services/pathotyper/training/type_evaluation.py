"""Scoring the cell types that `analyze` writes, and the plasma interval that rests on them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from pathotyper.arrays import Floats, Ints
from pathotyper.bundles import CellsManifest
from pathotyper.errors import BundleRejected
from pathotyper.learning.calibration import confusion, f1_scores
from pathotyper.pipeline.protocol import Protocol
from pathotyper.readouts.plasma import estimate_share
from pathotyper.training.cell_labels import CLASSES, UNTYPED, match_labels
from pathotyper.training.datasets import Field
from pathotyper.training.evaluation import analysed_cells, with_interval

_NONE = len(CLASSES)
"""The last row counts found nuclei with no mark, and the last column marks that were missed."""
_PLASMA = CLASSES.index("plasma")


def evaluate_types(
    fields: Sequence[Field], protocol: Protocol, workers: int | None
) -> dict[str, Any]:
    """Scores for each set, with intervals that resample its patients."""
    manifest = protocol.models.cells.manifest
    if manifest.classes != CLASSES:
        raise BundleRejected(f"The public sets can score only the types {', '.join(CLASSES)}.")
    counts: dict[str, dict[str, Floats]] = defaultdict(dict)
    for field, cells in analysed_cells(fields, protocol, workers):
        called = np.array([CLASSES.index(name) for name in cells["cell_type"]], dtype=int)
        table = _counts(field, cells[["x", "y"]].to_numpy(), called)
        counts[field.source][field.patient] = counts[field.source].get(field.patient, 0) + table
    by_source = {source: np.array(list(tables.values())) for source, tables in counts.items()}
    everyone = np.concatenate(list(by_source.values()))[:, :_NONE, :_NONE].astype(int)
    scores = {source: _set_scores(patients) for source, patients in by_source.items()}
    return scores | {"plasma_interval": _interval_scores(everyone, manifest)}


def _counts(field: Field, centres_px: Floats, called: Ints) -> Floats:
    matching = match_labels(field, centres_px)
    scored = (matching.found != UNTYPED) | matching.unmarked
    labels = np.where(matching.unmarked, _NONE, matching.found)
    table = confusion(labels[scored], called[scored], _NONE + 1)
    marked = np.bincount(matching.marked[matching.marked != UNTYPED], minlength=_NONE)
    table[:_NONE, _NONE] = marked - table[:_NONE].sum(axis=1)
    return table


def _set_scores(patients: Floats) -> dict[str, Any]:
    matched = patients[:, :_NONE, :_NONE]
    matched = matched[matched.any(axis=(1, 2))]

    def of_class(index: int) -> dict[str, Any]:
        def f1(tables: Floats) -> float:
            return float(f1_scores(tables.sum(axis=0))[index])

        shares = (matched.sum(axis=axis)[:, index] / matched.sum(axis=(1, 2)) for axis in (1, 2))
        return {
            "labelled": int(patients[:, index].sum()),
            "f1": with_interval(f1, matched),
            "f1_with_detection": with_interval(f1, patients),
            "spearman_by_patient": round(float(spearmanr(*shares).statistic), 3),
        }

    return {"patients": len(patients)} | {name: of_class(i) for i, name in enumerate(CLASSES)}


def _interval_scores(patients: Ints, manifest: CellsManifest) -> dict[str, Any]:
    """How the interval fares, with each patient's own errors left out of the bundle's."""
    stored, threshold = np.array(manifest.confusions), manifest.threshold_percent
    patients = patients[patients.any(axis=(1, 2))]
    intervals = [
        estimate_share(table.sum(axis=0), _without(stored, table), _PLASMA).interval
        for table in patients
    ]
    low, high = np.array(intervals).T
    labelled = 100 * patients[:, _PLASMA].sum(axis=1) / patients.sum(axis=(1, 2))
    above, below = low >= threshold, high < threshold
    return {
        "patients": len(patients),
        "covered": int(((low <= labelled) & (labelled <= high)).sum()),
        "decisive": int((above | below).sum()),
        "decisive_and_wrong": int(np.where(labelled >= threshold, below, above).sum()),
        "median_width_points": round(float(np.median(high - low)), 2),
    }


def _without(stored: Ints, table: Ints) -> Ints:
    """The stored patients, less the one most like `table`: itself, if it is among them."""
    return np.delete(stored, np.abs(stored - table).sum(axis=(1, 2)).argmin(), axis=0)
