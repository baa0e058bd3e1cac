"""Correcting the pixel sizes and blocks of a biopsy's slides."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import shapely
from sqlalchemy import Connection, update

from pathotyper.analysis import Analysis
from pathotyper.analysis.review import DecidedArea
from pathotyper.analysis.specimen import check_blocks
from pathotyper.errors import InputRejected
from pathotyper.geometry import PixelSize
from pathotyper.server.biopsies.analyses import last_basis, last_decided
from pathotyper.server.db.biopsies import BiopsyState
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import slides
from pathotyper.server.db.text import clean
from pathotyper.server.studies.pins import Pin

PixelSizes = Sequence[float | None]
"""In µm, by slide. None stands for the file's own."""

_T = TypeVar("_T")
_CORRECTABLE = ("mpp", "block")


class SlideChange(NamedTuple):
    pin: Pin
    analysis: Analysis
    changed: dict[str, object]
    """For the audit trail."""


def record_slides(connection: Connection, biopsy_id: str, analysis: Analysis) -> None:
    for position, given in enumerate(analysis.slides):
        slide = update(slides).filter_by(biopsy_id=biopsy_id, position=position)
        connection.execute(slide.values(given.model_dump(include=set(_CORRECTABLE))))


def plan_slide_change(
    records: Records,
    connection: Connection,
    biopsy: BiopsyState,
    mpp: PixelSizes,
    blocks: Sequence[str | None],
) -> SlideChange | None:
    """Return what to analyse with these pixel sizes and blocks, or None if they change nothing."""
    if not (mpp or blocks):
        return None
    last = last_basis(connection, biopsy.id)
    is_pending = biopsy.under_way and not last.analysis.original
    pin, source = last if is_pending or not biopsy.version else last_decided(connection, biopsy.id)
    new = _with_pixel_sizes(records, connection, biopsy.id, source, mpp) if mpp else source
    new = _with_blocks(new, blocks) if blocks else new
    # The last analysis may have failed on a size that no version has.
    for old in (source, last.analysis):
        pairs = {name: (_values(old, name), _values(new, name)) for name in _CORRECTABLE}
        if changed := {name: {"from": a, "to": b} for name, (a, b) in pairs.items() if a != b}:
            return SlideChange(pin, new, dict(changed))
    return None


def _values(analysis: Analysis, name: str) -> list[Any]:
    return [getattr(slide, name) for slide in analysis.slides]


def _for_each_slide(analysis: Analysis, name: str, given: Sequence[_T]) -> list[_T]:
    """A single value stands for every slide."""
    if len(given) not in (1, count := len(analysis.slides)):
        raise InputRejected(f"Give {name} once, or once for each of the {count} slides.")
    return list(given) * (count // len(given))


def _with_blocks(analysis: Analysis, given: Sequence[str | None]) -> Analysis:
    check_blocks(blocks := [clean("block", b) for b in _for_each_slide(analysis, "block", given)])
    pairs = zip(analysis.slides, blocks, strict=True)
    placed = tuple(slide.model_copy(update={"block": block}) for slide, block in pairs)
    return analysis.model_copy(update={"slides": placed})


def _with_pixel_sizes(
    records: Records, connection: Connection, biopsy_id: str, analysis: Analysis, given: PixelSizes
) -> Analysis:
    """Return the analysis at other pixel sizes.

    Decisions on fragments are in micrometres, so they are scaled to stay on their tissue.
    """
    before, wanted = _values(analysis, "mpp"), _for_each_slide(analysis, "mpp", given)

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
