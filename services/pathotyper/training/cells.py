"""Training the starter cell classifier, on features that the pipeline itself computes."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pathotyper.assays import Step, load_assay
from pathotyper.bundles import CellsManifest, select_models, write_bundle
from pathotyper.cells import Measures, Nuclei
from pathotyper.classification.classifier import call_types, margins
from pathotyper.classification.stage import load_features
from pathotyper.errors import InputRejected
from pathotyper.features import CONTEXT_NAMES, FEATURE_VERSION
from pathotyper.learning import calibration
from pathotyper.learning.trees import LabelledCells, fit_trees
from pathotyper.pipeline.protocol import Protocol
from pathotyper.pipeline.run import Run
from pathotyper.pipeline.runner import drive
from pathotyper.store import FolderStore
from pathotyper.training.cell_labels import CLASSES, SOURCES, UNTYPED, match_labels
from pathotyper.training.datasets import CREDITS, LICENCE, Field, Split, list_fields
from pathotyper.training.evaluation import as_request
from pathotyper.workspace import Settings, Workspace

THRESHOLD_PERCENT = 0.82
"""From Bell et al., who fitted it to their own classifier on 53 biopsies."""

_PLASMA = CLASSES.index("plasma")
_LYMPHOID = [CLASSES.index("lymphocyte"), _PLASMA]


class Sample(NamedTuple):
    cells: LabelledCells
    detection_recall: float


def train_cells(data: Path, out: Path, bundles: Sequence[Path], workers: int | None) -> None:
    """Fit the trees on one split, calibrate them on a second, and count their errors on a third."""
    protocol = feature_protocol(bundles)
    splits: tuple[Split, ...] = ("train", "validation", "test")
    train, validation, test = (collect(data, split, protocol, workers) for split in splits)
    booster = fit_trees(train.cells, len(CLASSES))

    tuning = validation.cells
    scores, weights = margins(booster, tuning.features), tuning.weights()
    temperature = calibration.fit_temperature(scores, tuning.labels, weights)
    call_weights = calibration.fit_call_weights(
        scores, tuning.labels, weights, temperature, _PLASMA
    )
    called = call_types(scores, temperature, call_weights).called
    f1 = calibration.f1_scores(calibration.confusion(tuning.labels, called, len(CLASSES)))

    unseen = test.cells
    called = call_types(margins(booster, unseen.features), temperature, call_weights).called
    errors = calibration.confusion_by_patient(unseen.labels, called, unseen.patients, len(CLASSES))
    manifest = CellsManifest(
        name="cells",
        version="1",
        mpp=protocol.assay.resolution.working_mpp,
        classes=CLASSES,
        training_data=tuple(CREDITS[source] for source in SOURCES),
        licence=LICENCE,
        validation={f"f1_{name}": round(score, 3) for name, score in zip(CLASSES, f1, strict=True)},
        nuclei_sha256=protocol.models.nuclei.manifest.sha256,
        feature_version=FEATURE_VERSION,
        context_features=tuple(n for n in booster.feature_names or () if n in CONTEXT_NAMES),
        temperature=temperature,
        call_weights=call_weights,
        confusions=errors.tolist(),
        detection_recall=round(test.detection_recall, 3),
        threshold_percent=THRESHOLD_PERCENT,
        threshold_provisional=True,
    )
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
