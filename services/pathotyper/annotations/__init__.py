"""Shapes from QuPath, ASAP, ImageScope, ImageJ, HoVer-Net or a table, in slide pixels."""

from pathotyper.annotations.reading import OUTLINE_SUFFIXES, SUFFIXES, read_annotations
from pathotyper.annotations.regions import read_region
from pathotyper.annotations.shapes import Annotation

__all__ = ["OUTLINE_SUFFIXES", "SUFFIXES", "Annotation", "read_annotations", "read_region"]
