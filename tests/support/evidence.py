"""Manifests and evidence with known contents."""

import numpy as np

from pathotyper.analysis.evidence import SlideEvidence
from pathotyper.models.bundles import CellsManifest, ShareCurve

CLASSES = ("lymphocyte", "plasma", "stromal", "other")
COMMON = {"name": "test", "version": "1", "mpp": 0.5, "training_data": (), "licence": "CC0"}
FAULTLESS = ShareCurve(coefficients=(0, 0, 30, 0), doubt=((0,) * 4,) * 4)


def cells_manifest(**changes):
    """By default, of a classifier that makes no mistake."""
    fields = {
        "classes": CLASSES,
        "nuclei_sha256": "",
        "feature_version": 1,
        "context_features": (),
        "temperature": 1,
        "call_weights": (1, 1, 1, 1),
        "confusion": (40_000 * np.eye(4, dtype=int)).tolist(),
        "plasma_curve": FAULTLESS,
        "detection_recall": 1,
        "threshold_percent": 0.82,
        "threshold_provisional": True,
    }
    return CellsManifest(**COMMON, **fields | changes)


def slide_evidence(plasma=0, lymphocytes=4000, stromal=6000, **changes):
    fields = {
        "stain": "H&E",
        "mpp": 0.25,
        "tissue_mm2": 2.0,
        "artefact_mm2": 0.0,
        "unreadable_mm2": 0.0,
        "counts": np.array([lymphocytes, plasma, stromal, 0]),
        "piece_grades": (0,),
    }
    fields |= changes
    return SlideEvidence(**fields, soft_counts=fields["counts"].astype(float))
