"""Training the starter cell classifier, on features that the pipeline itself computes."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from tqdm import tqdm

from pathotyper.analysis.cells import Measures, Nuclei
from pathotyper.analysis.protocol import Protocol
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import write_bundle
from pathotyper.models.bundles.folder import require_unused
from pathotyper.slides.stains import restained
from pathotyper.stages.classification.classifier import margins
from pathotyper.stages.classification.stage import load_features
from pathotyper.training.cells.calibration import calibrate, f1_scores
from pathotyper.training.cells.manifest import (
    Origin,
    cells_manifest,
    count_confusion,
    fit_plasma_curve,
)
from pathotyper.training.cells.trees import LabelledCells, fit_committees
from pathotyper.training.evaluation import as_request
from pathotyper.training.features import feature_protocol, measured
from pathotyper.training.public.cell_labels import CLASSES, SOURCES, UNTYPED, match_labels
from pathotyper.training.public.datasets import CREDITS, LICENCE, Field, list_fields
from pathotyper.training.splits import Split

_COPIES = 2
_LYMPHOID = [CLASSES.index("lymphocyte"), CLASSES.index("plasma")]


class Sample(NamedTuple):
    cells: LabelledCells
    detection_recall: float


def train_cells(data: Path, out: Path, bundles: Sequence[Path], workers: int | None) -> None:
    """Fit the trees on one split, calibrate them on a second, and count their errors on a third."""
    require_unused(out)
    protocol = feature_protocol(bundles)
    booster = fit_committees(collect_lessons(data, protocol, workers), len(CLASSES))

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
    return _matched(fields, fields, protocol, workers)


def collect_lessons(
    data: Path, protocol: Protocol, workers: int | None, sources: Sequence[str] = SOURCES
) -> list[LabelledCells]:
    """The training split as it is, and again beside restained copies of it.

    Trees on the first are the better in these sets' own laboratories. Elsewhere they take pale
    nuclei for plasma cells, which trees on the second seldom do.
    """
    fields, random = list_fields(data, "train", sources=sources), np.random.default_rng(0)
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as folder:
        copied = fields * _COPIES
        copies = [_copy(field, Path(folder, f"{n}.png"), random) for n, field in enumerate(copied)]
        varied = _matched(fields + copied, fields + copies, protocol, workers)
    return [_matched(fields, fields, protocol, workers).cells, varied.cells]


def _copy(field: Field, path: Path, random: np.random.Generator) -> Field:
    """With another thickness of section, amount of each stain, and exposure."""
    amounts = np.exp(random.uniform(-0.5, 0.35) + random.uniform((-0.35, -0.4), (0.3, 0.35)))
    image = restained(field.image(), amounts[0], amounts[1], np.exp(random.uniform(-0.25, 0.03)))
    Image.fromarray(image).save(path, compress_level=1)
    return replace(field, path=path)


def _matched(
    fields: Sequence[Field], shown: Sequence[Field], protocol: Protocol, workers: int | None
) -> Sample:
    """The labels are those of `fields`, and the pixels those of `shown`."""
    names: tuple[str, ...] = ()
    rows, marked = {}, 0
    slides = ((field.path, protocol.freeze(as_request(field))) for field in shown)
    done = measured(slides, protocol, workers)
    for place, workspace in tqdm(done, total=len(fields), unit="field", disable=None):
        field, blocks = fields[place], workspace.survey(0).blocks
        centres_um = [workspace.load(Nuclei, 0, block).centres_um for block in blocks]
        matching = match_labels(field, np.vstack([np.empty((0, 2)), *centres_um]) / field.mpp)
        marked += np.isin(matching.marked, _LYMPHOID).sum()
        if (typed := matching.found != UNTYPED).any():
            tables = [load_features(workspace, 0, block) for block in blocks]
            names = tables[0].names
            rows[place] = (
                np.vstack([table.values for table in tables])[typed],
                matching.found[typed],
            )
    if not rows:
        split = fields[0].split
        raise InputRejected(f"No nucleus found in the {split} fields matches a labelled one.")
    kept = sorted(rows)  # in an order that timing cannot change
    values, labels = (np.concatenate([rows[place][part] for place in kept]) for part in (0, 1))
    patients = np.repeat([fields[at].patient for at in kept], [len(rows[at][1]) for at in kept])
    numbered = np.unique_inverse(patients).inverse_indices
    cells = LabelledCells(Measures(names, values), labels, numbered)
    return Sample(cells, float(np.isin(labels, _LYMPHOID).sum() / marked))
