"""Shapes from QuPath, ASAP, ImageScope, NDP.view, ImageJ, HoVer-Net or a table, in pixels."""

from pathotyper.annotations.reading import OUTLINE_SUFFIXES, SUFFIXES, read_annotations
from pathotyper.annotations.regions import read_region
from pathotyper.annotations.shapes import Annotation, FindPlacement

__all__ = [
    "OUTLINE_SUFFIXES",
    "SUFFIXES",
    "Annotation",
    "FindPlacement",
    "read_annotations",
    "read_region",
]
