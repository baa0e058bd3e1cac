"""Model bundles: a folder with one model file, its manifest and its card."""

from pathotyper.bundles.folder import Bundle, open_bundle, write_bundle
from pathotyper.bundles.manifest import (
    CellsManifest,
    Credit,
    Decoding,
    Manifest,
    NucleiManifest,
    TissueManifest,
)
from pathotyper.bundles.selection import Models, select_models

__all__ = [
    "Bundle",
    "CellsManifest",
    "Credit",
    "Decoding",
    "Manifest",
    "Models",
    "NucleiManifest",
    "TissueManifest",
    "open_bundle",
    "select_models",
    "write_bundle",
]
