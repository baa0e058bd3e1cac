"""Shapes from QuPath, ASAP, ImageScope, ImageJ, HoVer-Net or a table, in slide pixels."""

from pathotyper.annotations.reading import SUFFIXES, read_annotations, read_region
from pathotyper.annotations.shapes import Annotation

__all__ = ["SUFFIXES", "Annotation", "read_annotations", "read_region"]
