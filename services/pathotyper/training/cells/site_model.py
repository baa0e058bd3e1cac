"""From a site's labelled cells to a bundle that can be published."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pathotyper.core.arrays import Bools
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Bundle, CellsManifest, write_bundle
from pathotyper.training.cells.assessment import assess
from pathotyper.training.cells.calibration import confusion, f1_scores, fit_temperature
from pathotyper.training.cells.comparison import compare, plasma_effect
from pathotyper.training.cells.documents import render_card, render_page
from pathotyper.training.cells.grid import GRID_POINTS
from pathotyper.training.cells.manifest import (
    Origin,
    cells_manifest,
    count_confusion,
    fit_plasma_curve,
)
from pathotyper.training.cells.scorecard import ASSESSMENT_FILE, Assessment
from pathotyper.training.cells.sufficiency import shortfall
from pathotyper.training.cells.trees import LabelledCells, fit_trees
from pathotyper.training.cells.validation import cross_validate


@dataclass(frozen=True)
class SiteModel:
    manifest: CellsManifest
    model: bytes
    assessment: Assessment

    @property
    def documents(self) -> dict[str, str]:
        """Return the card, the assessment's record and its page, by their names in the bundle."""
        return {
            "README.md": render_card(self.manifest, self.assessment),
            ASSESSMENT_FILE: self.assessment.model_dump_json(),
            "assessment.html": render_page(self.manifest, self.assessment),
        }

    def write(self, folder: Path) -> None:
        write_bundle(folder, self.manifest, self.model)
        for name, text in self.documents.items():
            (folder / name).write_text(text, encoding="utf-8")


def train_site_model(
    cells: LabelledCells,
    types: Sequence[str],
    at_random: Bools,
    origin: Origin,
    *,
    current: Bundle[CellsManifest] | None = None,
    grid_points: int = GRID_POINTS,
    on_progress: Callable[[float], None] = lambda share_done: None,
) -> SiteModel:
    """Tune, assess and fit a classifier. On one core, it takes from seconds to minutes.

    `cells.labels` index `types`; a type with no label is left out. Its features should be all the
    pipeline's columns, and must include those that `current`, the bundle to compare with, reads.
    `at_random` marks the cells that were drawn at random, or lie in a region where every cell was
    labelled: only they give the manifest's error rates. With too few labels, it raises
    `InputRejected` with the message of `sufficiency.shortfall`.
    """
    if message := shortfall(cells.labels, cells.patients, at_random, types).message:
        raise InputRejected(message)
    present, labels = np.unique_inverse(cells.labels)
    cells, classes = replace(cells, labels=labels), [types[index] for index in present]

    validation = cross_validate(cells, classes, grid_points, on_progress)
    scores, called = validation.final_scores, validation.held_out.called
    trees = fit_trees(cells, len(classes), validation.tuning)
    temperature = fit_temperature(scores, labels, cells.weights())
    comparison = None
    if current:
        known = set(current.manifest.learnt_from)
        seen = [patient for patient, own in enumerate(origin.slides) if known.intersection(own)]
        flattered = np.isin(cells.patients, seen)
        comparison = compare(cells, classes, called, at_random, flattered, current)
    sample = cells.take(at_random), scores[at_random]
    counts, curve = count_confusion(*sample), fit_plasma_curve(*sample, temperature, classes)
    f1 = f1_scores(confusion(labels, called, len(classes))).tolist()
    manifest = cells_manifest(origin, classes, trees, temperature, f1, counts, curve)
    plasma, unused = (
        plasma_effect(*sample, manifest, current),
        [t for t in types if t not in classes],
    )
    assessment = assess(cells, classes, at_random, validation, trees, comparison, unused, plasma)
    on_progress(1.0)
    return SiteModel(manifest, bytes(trees.save_raw("json")), assessment)
