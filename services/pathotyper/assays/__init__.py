"""Assays: declarative recipes that say how a kind of slide is analysed."""

from pathotyper.assays.recipe import Assay, Gates, Resolution, Step, load_assay

__all__ = ["Assay", "Gates", "Resolution", "Step", "load_assay"]
