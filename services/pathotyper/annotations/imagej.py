"""An ImageJ ROI."""

import logging
import re

import numpy as np
import shapely
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from shapely.geometry.base import BaseGeometry

from pathotyper.annotations.repair import check_untangled, repaired
from pathotyper.annotations.shapes import (
    Annotation,
    check_coordinates,
    class_name,
    ellipse,
    line,
    points,
    polygon,
)
from pathotyper.errors import InputRejected

_AREAS = {ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}
_AUTOMATIC = re.compile(r"^\d{4,}(-\d+)+$|-\d+$")
"""The ROI Manager names a shape for its position, and numbers those that share a name."""

logging.getLogger("roifile").setLevel(logging.CRITICAL + 1)


def read_roi(data: bytes) -> list[Annotation]:
    """Read the shapes of one ImageJ ROI.

    ImageJ has no classes, so a name that someone gave stands for one, and so does each counter of
    the multi-point tool where there is no name or several were used. Text and pictures are left
    out.
    """
    roi = ImagejRoi.frombytes(data)
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return []
    name = roi.name or None
    given = class_name(_AUTOMATIC.sub("", roi.name))
    if roi.counters is not None and len(used := np.unique(roi.counters)) > (1 if given else 0):
        xy = roi.coordinates()
        return [Annotation(points(xy[roi.counters == n]), f"counter {n}", name=name) for n in used]
    return [Annotation(_geometry(roi), given, name=name)]


def _geometry(roi: ImagejRoi) -> BaseGeometry:
    if roi.composite:
        return _composite(roi)
    if roi.roitype == ROI_TYPE.OVAL:
        return ellipse(_box(roi).exterior.coords)
    if roi.roitype == ROI_TYPE.RECT:
        # ImageJ gives the diameter of the corners' arcs.
        radius = min(roi.rounded_rect_arc_size, *np.ptp(_box(roi).exterior.coords, axis=0) - 1) / 2
        return _box(roi).buffer(-radius).buffer(radius) if radius > 0 else _box(roi)
    if roi.roitype in _AREAS:
        return polygon(roi.coordinates())
    return (points if roi.roitype == ROI_TYPE.POINT else line)(roi.coordinates())


def _box(roi: ImagejRoi) -> shapely.Polygon:
    """The whole numbers have 16 bits, so on a wide slide only the floats hold its place."""
    edges: tuple[float, float, float, float] = roi.left, roi.top, roi.right, roi.bottom
    if roi.subpixelrect:
        edges = roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd
    check_coordinates(edges)
    return shapely.box(*edges)


def _composite(roi: ImagejRoi) -> BaseGeometry:
    """A ring inside another is a hole."""
    try:
        areas = repaired(np.array([polygon(ring) for ring in roi.coordinates(multi=True)]))
    except NotImplementedError:
        raise InputRejected(
            "An ImageJ ROI has Bézier curves. Redraw it with the polygon or freehand tool."
        ) from None
    check_untangled([areas])
    while (half := len(areas) // 2) > 0:  # one at a time would take the square of their number
        merged = shapely.symmetric_difference(areas[:half], areas[half : 2 * half])
        areas = np.append(merged, areas[2 * half :])
    return shapely.GeometryCollection(list(areas)).buffer(0)  # without any stray lines
