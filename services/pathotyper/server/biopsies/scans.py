"""A scan is of one specimen. Whoever asks holds the study's lock."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import shapely
from sqlalchemy import Connection, Row, select

from pathotyper.analysis import Biopsy
from pathotyper.server.db.access import SYSTEM, Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import StoredSlide
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import IN_USE, biopsies, slides
from pathotyper.slides.incoming import IncomingSlide

IDENTITY = ("subject", "visit", "site", "joint", "accession", "collected", "name")
"""Two biopsies that differ in one of these fields are different specimens."""
_IN_WORDS = {"collected": "date of collection", "name": "biopsy name"}

Scan = IncomingSlide | StoredSlide


class Holder(NamedTuple):
    """A biopsy that is not withdrawn, and has one of the scans in question."""

    biopsy: Row[Any]
    same_tissue: bool
    """False if the two analyse only separate regions of it."""


class Clash(NamedTuple):
    biopsy_id: str
    field: str


def find_holders(connection: Connection, study: str, scans: Sequence[Scan]) -> list[Holder]:
    """Return the study's biopsies that have any of these scans, oldest first."""
    regions = defaultdict(list)
    for scan in scans:
        regions[scan.sha256].append(scan.region_wkb)
    query = (
        select(biopsies, slides.c.sha256, slides.c.region_wkb)
        .join_from(slides, biopsies)
        .where(slides.c.sha256.in_(regions), biopsies.c.study == study, IN_USE)
        .order_by(biopsies.c.created_at)
    )
    return [
        Holder(row, any(_overlap(row.region_wkb, region) for region in regions[row.sha256]))
        for row in connection.execute(query)
    ]


def refuse_other_specimen(
    connection: Connection,
    caller: Caller,
    biopsy_id: str | None,
    fields: Biopsy,
    scans: Sequence[Scan],
) -> list[Clash]:
    """Raise `Conflict` if the caller can see one of the scans in a biopsy of another specimen.

    A blank contradicts nothing. To refuse for a biopsy out of the caller's sight would tell that it
    exists, so those are returned, for the audit trail.
    """
    unseen = []
    for other, same_tissue in find_holders(connection, caller.study, scans):
        # One subject's knees or visits may be mounted side by side.
        compared = (name for name in IDENTITY if same_tissue or name == "subject")
        differing = (name for name in compared if _differ(name, fields, other))
        if other.id == biopsy_id or not (field := next(differing, None)):
            continue
        if caller.site in (None, other.site):
            what = _IN_WORDS.get(field, field)
            raise Conflict(
                f"A slide already belongs to another {what}, {getattr(other, field)}, in biopsy "
                f"{other.id}. Check the file and the {what}, or correct or withdraw that biopsy."
            )
        unseen.append(Clash(other.id, field))
    return unseen


def note_clashes(connection: Connection, study: str, biopsy_id: str, unseen: list[Clash]) -> None:
    """Record in the audit trail that one scan is in biopsies of two sites.

    The entry belongs to neither biopsy, so neither site's view of the trail has it.
    """
    if unseen:
        subjects = any(clash.field == "subject" for clash in unseen)
        action = "slide.under_two_subjects" if subjects else "slide.in_two_biopsies"
        others = dict.fromkeys(clash.biopsy_id for clash in unseen)
        note(connection, study, SYSTEM, action, biopsies=[biopsy_id, *others])


def _differ(name: str, one: Biopsy, other: Row[Any]) -> bool:
    return len({getattr(one, name), getattr(other, name)} - {None}) > 1


def _overlap(one_wkb: bytes | None, other_wkb: bytes | None) -> bool:
    if one_wkb is None or other_wkb is None:
        return True
    return bool(shapely.from_wkb(one_wkb).intersection(shapely.from_wkb(other_wkb)).area)
