"""An ImageJ ROI."""

import logging
import re
from functools import reduce

import numpy as np
import shapely
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.shapes import Annotation, ellipse, line, points, polygon

_AREAS = {ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}
_AUTOMATIC = re.compile(r"^\d{4,}(-\d+)+$|-\d+$")
"""The ROI Manager names a shape for its position, and numbers those that share a name."""

logging.getLogger("roifile").setLevel(logging.CRITICAL + 1)


def read_roi(data: bytes) -> list[Annotation]:
    """ImageJ has no classes, so a name that someone gave stands for one, and so does each counter
    of the multi-point tool if several were used. Text and pictures are left out."""
    roi = ImagejRoi.frombytes(data)
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return []
    name = roi.name or None
    if roi.counters is not None and len(used := np.unique(roi.counters)) > 1:
        xy = roi.coordinates()
        return [Annotation(points(xy[roi.counters == n]), f"counter {n}", name=name) for n in used]
    return [Annotation(_geometry(roi), _AUTOMATIC.sub("", roi.name) or None, name=name)]


def _geometry(roi: ImagejRoi) -> BaseGeometry:
    if roi.composite:
        # A ring inside another is a hole.
        return reduce(shapely.symmetric_difference, map(polygon, roi.coordinates(multi=True)))
    if roi.roitype == ROI_TYPE.OVAL:
        return ellipse([(roi.left, roi.top), (roi.right, roi.bottom)])
    if roi.roitype in _AREAS:
        return polygon(roi.coordinates())
    return (points if roi.roitype == ROI_TYPE.POINT else line)(roi.coordinates())
