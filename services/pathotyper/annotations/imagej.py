"""ImageJ's single ROIs, and the zips that its ROI Manager saves."""

import io
import logging
import zipfile
from functools import reduce

import shapely
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.shapes import Annotation, check_size, ellipse, line, points, polygon

_AREAS = {ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}

logging.getLogger("roifile").setLevel(logging.CRITICAL + 1)


def read_roi(data: bytes) -> list[Annotation]:
    """ImageJ has no classes, so a shape's name stands for one. Text and pictures are left out."""
    roi = ImagejRoi.frombytes(data)
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return []
    return [Annotation(_geometry(roi), roi.name or None)]


def read_roi_set(data: bytes) -> list[Annotation]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(".roi") and "__MACOSX" not in member.filename
        ]
        check_size(sum(member.file_size for member in members))
        return [shape for member in members for shape in read_roi(archive.read(member))]


def _geometry(roi: ImagejRoi) -> BaseGeometry:
    if roi.composite:
        # A ring inside another is a hole.
        return reduce(shapely.symmetric_difference, map(polygon, roi.coordinates(multi=True)))
    if roi.roitype == ROI_TYPE.OVAL:
        return ellipse([(roi.left, roi.top), (roi.right, roi.bottom)])
    if roi.roitype in _AREAS:
        return polygon(roi.coordinates())
    return (points if roi.roitype == ROI_TYPE.POINT else line)(roi.coordinates())
