"""Training the starter cell classifier, on features that the pipeline itself computes."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pathotyper.assays import Step, load_assay
from pathotyper.bundles import select_models, write_bundle
from pathotyper.cells import Measures, Nuclei
from pathotyper.classification.classifier import margins
from pathotyper.classification.stage import load_features
from pathotyper.errors import InputRejected
from pathotyper.learning.calibration import calibrate, confusion, f1_scores
from pathotyper.learning.manifest import Origin, cells_manifest, error_record
from pathotyper.learning.trees import LabelledCells, fit_trees
from pathotyper.pipeline.protocol import Protocol
from pathotyper.pipeline.run import Run
from pathotyper.pipeline.runner import drive
from pathotyper.store import FolderStore
from pathotyper.training.cell_labels import CLASSES, SOURCES, UNTYPED, match_labels
from pathotyper.training.datasets import CREDITS, LICENCE, Field, Split, list_fields
from pathotyper.training.evaluation import as_request
from pathotyper.workspace import Settings, Workspace

_LYMPHOID = [CLASSES.index("lymphocyte"), CLASSES.index("plasma")]


class Sample(NamedTuple):
    cells: LabelledCells
    detection_recall: float


def train_cells(data: Path, out: Path, bundles: Sequence[Path], workers: int | None) -> None:
    """Fit the trees on one split, calibrate them on a second, and count their errors on a third."""
    protocol = feature_protocol(bundles)
    splits: tuple[Split, ...] = ("train", "validation", "test")
    train, validation, test = (collect(data, split, protocol, workers) for split in splits)
    booster = fit_trees(train.cells, len(CLASSES))

    tuning, unseen = validation.cells, test.cells
    scores = margins(booster, tuning.features)
    calibration = calibrate(scores, tuning.labels, tuning.weights(), CLASSES)
    f1 = f1_scores(confusion(tuning.labels, calibration.apply(scores).called, len(CLASSES)))
    errors = error_record(unseen, calibration.apply(margins(booster, unseen.features)))
    credits = tuple(CREDITS[source] for source in SOURCES)
    origin = Origin("cells", "1", protocol.models.nuclei.manifest, test.detection_recall, credits)
    manifest = cells_manifest(origin, CLASSES, booster, calibration, f1.tolist(), errors)
    manifest = manifest.model_copy(update={"licence": LICENCE})
    write_bundle(out, manifest, bytes(booster.save_raw("json")))


def feature_protocol(bundles: Sequence[Path]) -> Protocol:
    """The synovium assay as far as the features, which needs no classifier."""
    assay = load_assay("synovium")
    steps = tuple(step for step in assay.steps if step not in (Step.MERGE, Step.TYPE, Step.REPORT))
    starters = {kind: name for kind, name in assay.models.items() if kind != "cells"}
    assay = assay.model_copy(update={"steps": steps, "models": starters})
    return Protocol(assay, select_models(starters, bundles), Settings(all_features=True))


def collect(data: Path, split: Split, protocol: Protocol, workers: int | None) -> Sample:
    """The found nuclei of a split that match a typed label."""
    fields = list_fields(data, split, sources=SOURCES)
    names: tuple[str, ...] = ()
    rows, marked = {}, 0
    for field, workspace in _analysed(fields, protocol, workers):
        blocks = workspace.survey(0).blocks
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


def _analysed(
    fields: Sequence[Field], protocol: Protocol, workers: int | None
) -> Iterator[tuple[Field, Workspace]]:
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as scratch:
        by_path = {field.path: field for field in fields}
        requests = (as_request(field) for field in fields)
        runs = (
            Run(
                protocol.workspace(
                    request, protocol.freeze(request), FolderStore(Path(scratch, request.name))
                )
            )
            for request in requests
        )
        for run in tqdm(drive(runs, workers), total=len(fields), unit="field", disable=None):
            if run.error is not None:
                raise run.error
            field = by_path[run.workspace.slide_paths[0]]
            yield field, run.workspace
            shutil.rmtree(Path(scratch, as_request(field).name))
