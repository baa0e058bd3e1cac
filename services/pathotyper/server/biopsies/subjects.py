"""A slide belongs to one subject."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from pathotyper.server.db.access import SYSTEM, Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import biopsies, slides


def refuse_other_subject(
    connection: Connection,
    caller: Caller,
    biopsy_id: str | None,
    subject: str | None,
    hashes: Collection[str],
) -> list[str]:
    """Raise `Conflict` if the caller can see one of the slides under another subject.

    To refuse for a biopsy out of the caller's sight would tell that it exists, so the ids of
    those in the study are returned, for the audit trail.
    """
    if subject is None:
        return []
    holders = select(slides.c.biopsy_id).where(slides.c.sha256.in_(hashes))
    query = select(biopsies.c.id, biopsies.c.site).where(
        biopsies.c.study == caller.study,
        biopsies.c.id.in_(holders),
        biopsies.c.id != biopsy_id,
        biopsies.c.subject != subject,
    )
    others = connection.execute(query).all()
    for other in others:
        if caller.site in (None, other.site):
            raise Conflict(
                f"A slide already belongs to another subject, in biopsy {other.id}. "
                "Check the subject, or correct or delete that biopsy."
            )
    return [other.id for other in others]


def note_shared_slide(connection: Connection, study: str, *biopsy_ids: str) -> None:
    """Record in the audit trail that one slide is under two subjects.

    The entry belongs to neither biopsy, so neither site's view of the trail has it.
    """
    note(connection, study, SYSTEM, "slide.under_two_subjects", biopsies=biopsy_ids)
