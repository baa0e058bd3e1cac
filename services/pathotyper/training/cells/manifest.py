"""The manifest of a cell classifier, whether it is the starter or a site's own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import xgboost

from pathotyper.analysis.evidence import soft_counts
from pathotyper.core.arrays import Floats
from pathotyper.features import CONTEXT_NAMES, FEATURE_VERSION
from pathotyper.models.bundles import CellsManifest, Credit, NucleiManifest, ShareCurve
from pathotyper.readouts.pathotype.plasma import PLASMA
from pathotyper.stages.classification.classifier import call_types
from pathotyper.training.cells.calibration import confusion
from pathotyper.training.cells.share_curve import fit_share_curve
from pathotyper.training.cells.trees import LabelledCells

THRESHOLD_PERCENT = 0.82
"""From Bell et al., who fitted it to their own classifier on 53 biopsies."""


@dataclass(frozen=True)
class Origin:
    """What a manifest says that the labelled cells cannot."""

    name: str
    version: str
    nuclei: NucleiManifest
    """The model that found the cells."""
    detection_recall: float
    """The share of lymphocytes and plasma cells that it finds. Clicks on found cells cannot
    measure this: pass the current classifier's."""
    training_data: tuple[Credit, ...] = (
        Credit(name="The site's own labels", source="Not public", licence="The site's terms"),
    )
    slides: Sequence[Collection[str]] = ()
    """The hashes of each patient's slides, by the patient's number."""
    stain: str | None = None


def cells_manifest(
    origin: Origin,
    types: Sequence[str],
    trees: xgboost.Booster,
    temperature: float,
    f1: Sequence[float],
    counts: Sequence[Sequence[int]],
    plasma_curve: ShareCurve | None,
) -> CellsManifest:
    """Return a cell classifier's manifest.

    The trees read the nucleus model, so they share its terms.
    """
    return CellsManifest(
        name=origin.name,
        version=origin.version,
        mpp=origin.nuclei.mpp,
        stain=origin.stain,
        classes=tuple(types),
        training_data=origin.training_data,
        licence=origin.nuclei.licence,
        validation={f"f1_{name}": round(score, 3) for name, score in zip(types, f1, strict=True)},
        nuclei_sha256=origin.nuclei.sha256,
        cell_network_sha256=origin.nuclei.cell_network_sha256,
        feature_version=FEATURE_VERSION,
        context_features=tuple(n for n in trees.feature_names or () if n in CONTEXT_NAMES),
        temperature=temperature,
        detection_recall=round(origin.detection_recall, 3),
        threshold_percent=THRESHOLD_PERCENT,
        threshold_provisional=True,
        confusion=counts,
        plasma_curve=plasma_curve,
        learnt_from=tuple(sorted(set().union(*origin.slides))),
    )


def count_confusion(cells: LabelledCells, scores: Floats) -> list[list[int]]:
    """Return the confusion matrix of the calibrated calls, as whole counts.

    `cells` must be an unbiased sample, with `scores` from trees that did not learn from their
    patients. A model without plasma cells may have none.
    """
    counts = confusion(cells.labels, scores.argmax(axis=1), scores.shape[1])
    return [[int(count) for count in row] for row in counts]


def fit_plasma_curve(
    cells: LabelledCells, scores: Floats, temperature: float, types: Sequence[str]
) -> ShareCurve | None:
    """Fit the plasma share curve, or return None if the types have no plasma cells.

    The sample must be such as `count_confusion` needs.
    """
    if PLASMA not in types:
        return None
    plasma, patients = types.index(PLASMA), np.unique_inverse(cells.patients).inverse_indices
    soft = soft_counts(call_types(scores, temperature).probabilities)
    return fit_share_curve(
        np.bincount(patients),
        np.bincount(patients[cells.labels == plasma], minlength=patients.max() + 1),
        np.bincount(patients, soft[:, plasma]).astype(float),
    )
