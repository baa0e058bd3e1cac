"""Training the starter cell classifier, on features that the pipeline itself computes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pathotyper.bundles import write_bundle
from pathotyper.bundles.folder import require_unused
from pathotyper.cells import Measures, Nuclei
from pathotyper.classification.classifier import margins
from pathotyper.classification.stage import load_features
from pathotyper.errors import InputRejected
from pathotyper.learning.calibration import calibrate, f1_scores
from pathotyper.learning.manifest import Origin, cells_manifest, count_confusion, fit_plasma_curve
from pathotyper.learning.trees import LabelledCells, fit_committees
from pathotyper.pipeline.protocol import Protocol
from pathotyper.training.cell_labels import CLASSES, SOURCES, UNTYPED, match_labels
from pathotyper.training.datasets import CREDITS, LICENCE, Split, list_fields
from pathotyper.training.evaluation import as_request
from pathotyper.training.features import feature_protocol, measured

_LYMPHOID = [CLASSES.index("lymphocyte"), CLASSES.index("plasma")]


class Sample(NamedTuple):
    cells: LabelledCells
    detection_recall: float


def train_cells(data: Path, out: Path, bundles: Sequence[Path], workers: int | None) -> None:
    """Fit the trees on one split, calibrate them on a second, and count their errors on a third."""
    require_unused(out)
    protocol = feature_protocol(bundles)
    booster = fit_committees(collect(data, "train", protocol, workers).cells, len(CLASSES))

    tuning = collect(data, "validation", protocol, workers).cells
    scores = margins(booster, tuning.features)
    calibration = calibrate(scores, tuning.labels, tuning.weights(), CLASSES)
    f1 = f1_scores(np.array(count_confusion(tuning, scores, calibration)))
    curve = fit_plasma_curve(tuning, scores, calibration, CLASSES)

    unseen, detection_recall = collect(data, "test", protocol, workers)
    counts = count_confusion(unseen, margins(booster, unseen.features), calibration)
    credits = tuple(CREDITS[source] for source in SOURCES)
    origin = Origin("cells", "1", protocol.models.nuclei.manifest, detection_recall, credits)
    manifest = cells_manifest(origin, CLASSES, booster, calibration, f1.tolist(), counts, curve)
    manifest = manifest.model_copy(update={"licence": LICENCE})
    write_bundle(out, manifest, bytes(booster.save_raw("json")))


def collect(
    data: Path,
    split: Split,
    protocol: Protocol,
    workers: int | None,
    sources: Sequence[str] = SOURCES,
) -> Sample:
    """The found nuclei of a split that match a typed label."""
    fields = list_fields(data, split, sources=sources)
    names: tuple[str, ...] = ()
    rows, marked = {}, 0
    slides = ((field.path, protocol.freeze(as_request(field))) for field in fields)
    done = measured(slides, protocol, workers)
    for place, workspace in tqdm(done, total=len(fields), unit="field", disable=None):
        field, blocks = fields[place], workspace.survey(0).blocks
        centres_um = [workspace.load(Nuclei, 0, block).centres_um for block in blocks]
        matching = match_labels(field, np.vstack([np.empty((0, 2)), *centres_um]) / field.mpp)
        marked += np.isin(matching.marked, _LYMPHOID).sum()
        if (typed := matching.found != UNTYPED).any():
            tables = [load_features(workspace, 0, block) for block in blocks]
            names = tables[0].names
            rows[field] = (
                np.vstack([table.values for table in tables])[typed],
                matching.found[typed],
            )
    if not rows:
        raise InputRejected(f"No nucleus found in the {split} fields matches a labelled one.")
    kept = [field for field in fields if field in rows]  # in an order that timing cannot change
    values, labels = (np.concatenate([rows[field][part] for field in kept]) for part in (0, 1))
    patients = np.repeat([field.patient for field in kept], [len(rows[f][1]) for f in kept])
    numbered = np.unique_inverse(patients).inverse_indices
    cells = LabelledCells(Measures(names, values), labels, numbered)
    return Sample(cells, float(np.isin(labels, _LYMPHOID).sum() / marked))
