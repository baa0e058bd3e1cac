"""Assays: declarative recipes that say how a kind of slide is analysed."""

from pathotyper.models.assays.loading import load_assay, shipped_assays
from pathotyper.models.assays.panel import Panel, load_panel
from pathotyper.models.assays.recipe import Assay, QualityGates, Resolution, Stain, Step

__all__ = [
    "Assay",
    "Panel",
    "QualityGates",
    "Resolution",
    "Stain",
    "Step",
    "load_assay",
    "load_panel",
    "shipped_assays",
]
