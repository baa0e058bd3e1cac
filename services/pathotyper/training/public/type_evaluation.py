"""Scoring the cell types that `analyze` writes, and the plasma interval that rests on them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from pathotyper.analysis.evidence import soft_counts
from pathotyper.analysis.protocol import Protocol
from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import CellsManifest
from pathotyper.readouts.pathotype.plasma import estimate_share
from pathotyper.training.cells.calibration import confusion, f1_scores
from pathotyper.training.evaluation import analysed_cells
from pathotyper.training.metrics.intervals import with_interval
from pathotyper.training.public.cell_labels import (
    CLASSES,
    PLASMA_SOURCES,
    UNTYPED,
    Matching,
    match_labels,
)
from pathotyper.training.public.datasets import Field

_NONE = len(CLASSES)
"""The last row counts found nuclei with no mark, and the last column marks that were missed."""
_PLASMA = CLASSES.index("plasma")


def evaluate_types(
    fields: Sequence[Field], protocol: Protocol, workers: int | None
) -> dict[str, Any]:
    """Return the scores for each set, with intervals that resample its patients."""
    manifest = protocol.models.cells.manifest
    if manifest.classes != CLASSES:
        raise BundleRejected(f"The public sets can score only the types {', '.join(CLASSES)}.")
    counts: dict[str, dict[str, Floats]] = defaultdict(dict)
    plasma: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    for field, cells in analysed_cells(fields, protocol, workers):
        matching = match_labels(field, cells[["x", "y"]].to_numpy())
        called = np.array([CLASSES.index(name) for name in cells["cell_type"]], dtype=int)
        table = _counts(matching, called)
        counts[field.source][field.patient] = counts[field.source].get(field.patient, 0) + table
        if field.source not in PLASMA_SOURCES:
            continue
        typed = matching.found != UNTYPED
        probabilities = cells[[f"probability_{name}" for name in CLASSES]].to_numpy()[typed]
        expected = soft_counts(probabilities, manifest.call_weights)[:, _PLASMA].sum()
        plasma[field.patient] += typed.sum(), (matching.found == _PLASMA).sum(), expected
    by_source = {source: np.array(list(tables.values())) for source, tables in counts.items()}
    scores = {source: _set_scores(patients) for source, patients in by_source.items()}
    return scores | {"plasma_interval": _interval_scores(np.array([*plasma.values()]), manifest)}


def _counts(matching: Matching, called: Ints) -> Floats:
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

        shares = [matched.sum(axis=axis)[:, index] / matched.sum(axis=(1, 2)) for axis in (1, 2)]
        return {
            "labelled": int(patients[:, index].sum()),
            "f1": with_interval(f1, matched),
            "f1_with_detection": with_interval(f1, patients),
            "spearman_by_patient": with_interval(_spearman, np.column_stack(shares)),
        }

    labelled = [(i, name) for i, name in enumerate(CLASSES) if patients[:, i].any()]
    return {"patients": len(patients)} | {name: of_class(i) for i, name in labelled}


def _interval_scores(patients: Floats, manifest: CellsManifest) -> dict[str, Any]:
    """A row of `patients` holds matched cells, those labelled plasma, and those expected to be."""
    assert manifest.plasma_curve
    patients, threshold = patients[patients[:, 0] > 0], manifest.threshold_percent
    shares = [
        estimate_share(expected, int(n), manifest.plasma_curve) for n, _, expected in patients
    ]
    estimate, low, high = np.array([(share.percent, *share.interval) for share in shares]).T
    labelled = 100 * (patients[:, 1] / patients[:, 0])
    above, below, lymphoid = low >= threshold, high < threshold, labelled >= threshold
    return {
        "patients": len(patients),
        "covered": with_interval(np.mean, (low <= labelled) & (labelled <= high)),
        "decisive": with_interval(np.mean, above | below),
        "decisive_and_wrong": with_interval(np.mean, np.where(lymphoid, below, above)),
        "right_side": with_interval(np.mean, (estimate >= threshold) == lymphoid),
        "labelled_at_or_above_threshold": with_interval(np.mean, lymphoid),
        "median_width_points": with_interval(np.median, high - low),
        "median_error_points": with_interval(np.median, np.abs(estimate - labelled)),
        "spearman": with_interval(_spearman, np.column_stack([estimate, labelled])),
    }


def _spearman(pairs: Floats) -> float:
    if not np.ptp(pairs, axis=0).all():
        return np.nan
    return float(spearmanr(*pairs.T).statistic)
