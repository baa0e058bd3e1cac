"""Blind reads: a pathologist's own findings, which no report shows or rests on."""

import hashlib
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Row, exists, insert, select, update

from pathotyper.analysis.review import Ruling
from pathotyper.core.schema import Record
from pathotyper.readouts.pathotype.blind_read import find_contradiction
from pathotyper.server.biopsies.analyses import version_basis
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import find_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import IN_USE, biopsies, reads
from pathotyper.server.db.text import MAX_REASON, clean

Score = Annotated[int, Field(ge=0, le=3, strict=True)]


class ContradictoryRead(Conflict):
    """A read's pathotype does not follow from its scores, and the reader has not confirmed it."""


class Findings(Record):
    pathotype: Ruling
    aggregate_grades: tuple[Score, ...] = Field(default=(), max_length=100)
    """The highest grade in each fragment, as the reader tells them apart. 0 is no aggregate."""
    krenn_lining: Score | None = None
    """Thickening of the lining. Each Krenn score is null where it cannot be assessed."""
    krenn_stroma: Score | None = None
    """Density of the resident cells."""
    krenn_infiltrate: Score | None = None
    """Inflammatory infiltrate."""


class Read(Findings):
    biopsy_id: str
    subject: str | None
    visit: str | None
    site: str | None
    reader: str
    read_at: datetime
    amended_at: datetime | None
    """When the reader last changed it. The audit trail has the earlier findings."""


class OwnRead(Findings):
    """A reader's own read.

    It names no subject or visit, which would tell a reader what to expect.
    """

    read_at: datetime
    amended_at: datetime | None


class ReadingQueue(Record):
    biopsy_ids: list[str]
    """Those with a report that this reader has yet to read, in an order of the reader's own."""
    read_ids: list[str]


class ScenePlace(Record):
    slide: int
    scene: int


class Reading(Record):
    """All that a reader needs of a biopsy."""

    version: int | None
    """For asking about its scenes. Null until it has been analysed."""
    scenes: list[ScenePlace]
    read: OwnRead | None


def record_read(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    findings: Findings,
    reason: str | None = None,
    *,
    confirmed: bool = False,
) -> OwnRead:
    """Record the caller's blind read.

    A reader has one read of a biopsy. To change it takes a reason. One that contradicts itself
    must be `confirmed`.
    """
    key = {"biopsy_id": biopsy_id, "reader": caller.reader()}
    reason, given = clean("reason", reason, MAX_REASON), findings.model_dump(mode="json")
    with records.database.writing() as connection:
        find_biopsy(connection, caller, biopsy_id, lock=True).require_not_withdrawn()
        earlier = connection.scalar(select(reads.c.findings).filter_by(**key))
        facts = {} if earlier == given else _question(findings, confirmed)
        if earlier is None:
            connection.execute(insert(reads), key | {"findings": given, "read_at": now()})
            facts |= given
            note(connection, caller.study, caller.actor, "read.recorded", biopsy_id, **facts)
        elif earlier != given:
            if reason is None:
                raise Conflict("You have read this biopsy. To change your read, give a reason.")
            change = update(reads).filter_by(**key).values(findings=given, amended_at=now())
            connection.execute(change)
            facts |= {"from": earlier, "to": given, "reason": reason}
            note(connection, caller.study, caller.actor, "read.amended", biopsy_id, **facts)
        return _own(connection.execute(select(reads).filter_by(**key)).one())


def open_reading(records: Records, caller: Caller, biopsy_id: str) -> Reading:
    key, scenes = {"biopsy_id": biopsy_id, "reader": caller.reader()}, []
    with records.database.reading() as connection:
        version = find_biopsy(connection, caller, biopsy_id).version
        basis = version_basis(connection, biopsy_id, version) if version else None
        row = connection.execute(select(reads).filter_by(**key)).first()
    if basis is not None:
        survey = basis.objects(records, biopsy_id).survey
        scenes = [
            ScenePlace(slide=slide, scene=scene)
            for slide in range(len(basis.analysis.slides))
            for scene in range(len(survey(slide).scenes))
        ]
    return Reading(version=version, scenes=scenes, read=None if row is None else _own(row))


def reading_queue(records: Records, caller: Caller) -> ReadingQueue:
    """Return the biopsies that a reader has and has not read.

    They are shuffled, since the order of arrival would put a subject's visits in sequence.
    """
    reader = caller.reader()
    done = exists().where(reads.c.biopsy_id == biopsies.c.id, reads.c.reader == reader)
    query = select(biopsies.c.id, done).where(
        caller.sees(biopsies), biopsies.c.version.is_not(None), IN_USE
    )
    with records.database.reading() as connection:
        is_read = dict(connection.execute(query).all())
    ids = sorted(is_read, key=lambda each: hashlib.sha256(f"{reader}{each}".encode()).digest())
    return ReadingQueue(
        biopsy_ids=[each for each in ids if not is_read[each]],
        read_ids=[each for each in ids if is_read[each]],
    )


def list_reads(records: Records, caller: Caller) -> list[Read]:
    """Return every reader's reads, oldest first.

    Only an admin may ask, so that no reader sees another's.
    """
    caller.require("admin")
    query = (
        select(reads, biopsies.c.subject, biopsies.c.visit, biopsies.c.site)
        .join(biopsies)
        .where(caller.sees(biopsies), IN_USE)
        .order_by(reads.c.read_at)
    )
    with records.database.reading() as connection:
        rows = [row._asdict() for row in connection.execute(query)]
    return [Read(**row.pop("findings"), **row) for row in rows]


def _question(findings: Findings, confirmed: bool) -> dict[str, Any]:
    """Refuse a contradiction or, once it is confirmed, return it for the audit trail."""
    scores = findings.aggregate_grades, findings.krenn_infiltrate
    if (fault := find_contradiction(findings.pathotype, *scores)) is None:
        return {}
    if not confirmed:
        raise ContradictoryRead(f"Your read says {fault}. Correct it, or confirm it.")
    return {"confirmed": fault}


def _own(row: Row[Any]) -> OwnRead:
    return OwnRead(**row.findings, read_at=row.read_at, amended_at=row.amended_at)
