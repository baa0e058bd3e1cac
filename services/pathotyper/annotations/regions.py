"""The areas drawn in a file, as one region."""

from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.reading import read_annotations
from pathotyper.annotations.repair import check_untangled
from pathotyper.annotations.shapes import FindPlacement
from pathotyper.errors import InputRejected
from pathotyper.geometry import Placement


def read_region(path: Path | str, placement: FindPlacement = Placement) -> BaseGeometry:
    """Read the drawn areas, less those of class Ignore or Exclusion, as a valid (multi)polygon."""
    drawn = [shape for shape in read_annotations(path, placement=placement) if shape.is_drawn_area]
    if not drawn:
        raise InputRejected(
            "The annotation file holds no drawn area; points, lines and detected cells do not "
            "make a region."
        )
    check_untangled([np.array(list({shape.geometry for shape in drawn}))])
    region = shapely.union_all([shape.geometry for shape in drawn if not shape.is_ignored])
    if ignored := [shape.geometry for shape in drawn if shape.is_ignored]:
        region = region.difference(shapely.union_all(ignored))
    if region.is_empty:
        raise InputRejected(
            "Every area in the annotation file is of the class Ignore, or lies under one. Draw "
            "around the tissue to analyse too."
        )
    return region
