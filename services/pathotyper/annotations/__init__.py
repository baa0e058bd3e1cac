"""Shapes drawn in QuPath, ASAP, ImageScope or ImageJ, in slide pixels."""

from pathotyper.annotations.reading import read_annotations, read_region
from pathotyper.annotations.shapes import Annotation

__all__ = ["Annotation", "read_annotations", "read_region"]
