"""From a model's labels to a bundle in the store."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.cells import Centres, Measures, Nuclei
from pathotyper.core.arrays import Ints
from pathotyper.core.store import Store
from pathotyper.errors import InputRejected
from pathotyper.features import CONTEXT_NAMES
from pathotyper.models.assays import Step
from pathotyper.models.bundles import Models, open_bundle
from pathotyper.server.db.layout import bundle_folder
from pathotyper.server.labelling.anchors import by_scene, labels_by_row
from pathotyper.server.labelling.exclusion import counted_in
from pathotyper.server.labelling.readiness import subjects_by_biopsy
from pathotyper.server.labelling.records.jobs import CellLabel, JobInputs
from pathotyper.server.studies.pins import fetched_bundles
from pathotyper.stages.classification.classifier import feature_columns, select
from pathotyper.stages.features.stage import describe_cells
from pathotyper.stages.process import Progress
from pathotyper.training.cells.manifest import Origin
from pathotyper.training.cells.site_model import train_site_model
from pathotyper.training.cells.trees import LabelledCells, usable_columns

_MEASURING_SHARE = 0.1


class Published(NamedTuple):
    bundle_sha256: str
    assessment: dict[str, Any]


def publish(inputs: JobInputs, version: int, store: Store, progress: Progress) -> Published:
    hashes, types = inputs.pin.bundle_hashes, inputs.model.type_names
    with fetched_bundles(store, hashes.values()) as folders:
        models = Models(dict(zip(hashes, map(open_bundle, folders), strict=True)))
        current = models.cells if "cells" in hashes else None
        theirs = current.manifest.context_features if current else ()
        features, labels = _measure(inputs, [*{*usable_columns(CONTEXT_NAMES), *theirs}], progress)
        patients, slides = _patients(inputs, labels)
        numbers = np.array([types.index(label.type) for label in labels])
        # Only the pathotype reads the recall, and an assay that gives one has a current model.
        recall = current.manifest.detection_recall if current else 1

        def validating(share_done: float) -> None:
            progress("Cross-validating", _MEASURING_SHARE + share_done * (1 - _MEASURING_SHARE))

        trained = train_site_model(
            LabelledCells(features, numbers, patients),
            types,
            np.array([label.drawn for label in labels]),
            Origin(
                inputs.model.name,
                str(version),
                models.nuclei.manifest,
                recall,
                slides=slides,
                stain=inputs.pin.assay.stain,
            ),
            current=current,
            on_progress=validating,
        )
    with tempfile.TemporaryDirectory() as scratch:
        trained.write(Path(scratch))
        sha256 = open_bundle(Path(scratch)).sha256
        for file in Path(scratch).iterdir():
            with store.writer(f"{bundle_folder(sha256)}/{file.name}") as stream:
                stream.write(file.read_bytes())
    return Published(sha256, trained.assessment.model_dump(mode="json"))


def _measure(
    inputs: JobInputs, context: Sequence[str], progress: Progress
) -> tuple[Measures, list[CellLabel]]:
    """An analysis stores only its classifier's neighbourhood features, so these are made anew."""
    sources = {source.biopsy_id: source for source in inputs.sources}
    context = sorted(context, key=CONTEXT_NAMES.index)
    tables, labels = [], []
    for (biopsy_id, slide, scene), given in sorted(by_scene(inputs.labels).items()):
        workspace = sources[biopsy_id].workspace
        for table, found in _measure_scene(workspace, slide, scene, given, context):
            tables.append(table)
            labels += found
            progress(
                "Measuring neighbourhoods", _MEASURING_SHARE * len(labels) / len(inputs.labels)
            )
    if not labels:
        raise InputRejected("No label lies on a nucleus that the study's nucleus model finds.")
    # A later release may measure more than the one that analysed some of these biopsies.
    shared = set.intersection(*(set(table.names) for table in tables))
    names = tuple(name for name in tables[0].names if name in shared)
    return Measures(names, np.vstack([select(table, names) for table in tables])), labels


def _patients(inputs: JobInputs, labels: Sequence[CellLabel]) -> tuple[Ints, list[list[str]]]:
    """The number of each label's subject, and the hashes of each such subject's slides."""
    subjects = subjects_by_biopsy(inputs)
    slides: dict[str, list[str]] = defaultdict(list)
    for source in inputs.sources:
        slides[subjects[source.biopsy_id]] += source.slide_hashes
    names, numbers = np.unique_inverse([subjects[label.place.biopsy] for label in labels])
    return numbers, [slides[name] for name in names]


def _measure_scene(
    workspace: Workspace, slide: int, scene: int, given: Sequence[CellLabel], context: Sequence[str]
) -> Iterator[tuple[Measures, list[CellLabel]]]:
    survey = workspace.survey(slide).scenes[scene]
    centres_um = [workspace.load(Centres, slide, block).xy_um for block in survey.blocks]
    everywhere = np.vstack([np.empty((0, 2)), *centres_um])
    by_row = labels_by_row(given, everywhere, survey.extent.pixel_size)
    typed = np.array(sorted(row for row, label in by_row.items() if label.type), np.int64)
    if len(typed):
        typed = typed[counted_in(workspace, slide, scene)(everywhere[typed])]
    starts = np.cumsum([0, *map(len, centres_um)])
    for block, start, end in zip(survey.blocks, starts, starts[1:], strict=False):
        if len(rows := typed[(start <= typed) & (typed < end)] - start):
            measures = workspace.load(Measures, slide, block)
            table = feature_columns(
                workspace.load(Nuclei, slide, block).activations[rows],
                Measures(measures.names, measures.values[rows]),
                describe_cells(Task(Step.CONTEXT, slide, (block,)), workspace, context, rows),
            )
            yield table, [by_row[row + start] for row in rows]
