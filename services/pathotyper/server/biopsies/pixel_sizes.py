"""Correcting the pixel sizes of a biopsy's slides."""

from collections.abc import Sequence
from typing import NamedTuple

import shapely
from sqlalchemy import Connection, update

from pathotyper.analysis import Analysis
from pathotyper.analysis.review import DecidedArea
from pathotyper.errors import InputRejected
from pathotyper.geometry import PixelSize
from pathotyper.server.biopsies.analyses import last_basis, last_decided
from pathotyper.server.db.biopsies import BiopsyState
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import slides
from pathotyper.server.studies.pins import Pin

PixelSizes = Sequence[float | None]
"""In µm, by slide. None stands for the file's own."""


class Resizing(NamedTuple):
    pin: Pin
    analysis: Analysis
    before: PixelSizes


def pixel_sizes(analysis: Analysis) -> PixelSizes:
    return [slide.mpp for slide in analysis.slides]


def record_pixel_sizes(connection: Connection, biopsy_id: str, analysis: Analysis) -> None:
    for position, mpp in enumerate(pixel_sizes(analysis)):
        slide = update(slides).filter_by(biopsy_id=biopsy_id, position=position)
        connection.execute(slide.values(mpp=mpp))


def plan_resizing(
    records: Records, connection: Connection, biopsy: BiopsyState, given: PixelSizes
) -> Resizing | None:
    """Return what to analyse at these pixel sizes, or None if they change nothing."""
    last = last_basis(connection, biopsy.id)
    is_pending = biopsy.under_way and not last.analysis.original
    pin, source = last if is_pending or not biopsy.version else last_decided(connection, biopsy.id)
    resized = _with_pixel_sizes(records, connection, biopsy.id, source, given)
    # The last analysis may have failed on a size that no version has.
    for before in map(pixel_sizes, (source, last.analysis)):
        if before != pixel_sizes(resized):
            return Resizing(pin, resized, before)
    return None


def _with_pixel_sizes(
    records: Records, connection: Connection, biopsy_id: str, analysis: Analysis, given: PixelSizes
) -> Analysis:
    """Return the analysis at other pixel sizes. A single size stands for every slide.

    Decisions on fragments are in micrometres, so they are scaled to stay on their tissue.
    """
    before = pixel_sizes(analysis)
    if len(given) not in (1, len(before)):
        raise InputRejected(f"Give mpp once, or once for each of the {len(before)} slides.")
    wanted = list(given) * (len(before) // len(given))

    def scaled(area: DecidedArea) -> DecidedArea:
        if (mpp := wanted[area.slide]) == before[area.slide]:
            return area
        if mpp is None:
            raise InputRejected(
                f"Give the pixel size of slide {area.slide + 1} as a number, so that the decisions "
                "on its fragments can be kept."
            )
        old = before[area.slide] or _stated_size(records, connection, biopsy_id, area)
        outline = shapely.transform(shapely.from_wkb(area.outline_wkb), lambda xy: xy * mpp / old)
        return area.model_copy(update={"outline_wkb": outline.wkb})

    resized = tuple(
        old
        if old.mpp == mpp
        else old.model_copy(update={"mpp": mpp, "numbered": (), "excluded": ()})
        for old, mpp in zip(analysis.slides, wanted, strict=True)
    )
    review = analysis.review.model_copy(update={"areas": tuple(map(scaled, analysis.review.areas))})
    return analysis.model_copy(update={"slides": resized, "review": review})


def _stated_size(
    records: Records, connection: Connection, biopsy_id: str, area: DecidedArea
) -> PixelSize:
    survey = last_decided(connection, biopsy_id).objects(records, biopsy_id).survey(area.slide)
    return survey.scenes[area.scene].extent.pixel_size
