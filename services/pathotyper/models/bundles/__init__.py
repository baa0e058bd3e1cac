"""Model bundles: a folder with one model file, its manifest and its card."""

from pathotyper.models.bundles.folder import Bundle, open_bundle, write_bundle
from pathotyper.models.bundles.manifest import (
    Calibration,
    CellsManifest,
    Credit,
    Decoding,
    EmbeddingManifest,
    Manifest,
    NucleiManifest,
    RefinerManifest,
    SegmenterManifest,
    ShareCurve,
    Teaching,
    TissueManifest,
)
from pathotyper.models.bundles.selection import Models, select_models
from pathotyper.models.bundles.windowing import Windowing

__all__ = [
    "Bundle",
    "Calibration",
    "CellsManifest",
    "Credit",
    "Decoding",
    "EmbeddingManifest",
    "Manifest",
    "Models",
    "NucleiManifest",
    "RefinerManifest",
    "SegmenterManifest",
    "ShareCurve",
    "Teaching",
    "TissueManifest",
    "Windowing",
    "open_bundle",
    "select_models",
    "write_bundle",
]
