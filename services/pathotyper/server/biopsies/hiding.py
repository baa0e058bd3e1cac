"""Keeping a study's unsigned results from its sites."""

import json

from sqlalchemy import delete, select, update

from pathotyper.server.db.access import OPERATOR, Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import biopsies, deliveries, signatures, studies
from pathotyper.server.db.text import MAX_REASON, required
from pathotyper.server.studies.studies import lock_study, read_study

_OF_THE_REPORT = (
    *("version", "pathotype", "plasma_percent", "evaluable", "synovium_confirmed"),
    *("main_reason", "doubt", "next_step"),
)


def hide_unsigned(records: Records, study: str, reason: str, *, hidden: bool = True) -> None:
    """Hide unsigned results from the study's sites, or show them again.

    Webhooks that would still tell a site of one are dropped.
    """
    reason = required("reason", reason, MAX_REASON)
    owed = (
        select(deliveries)
        .join(biopsies)
        .where(
            biopsies.c.study == study,
            biopsies.c.callback_site.is_not(None),
            deliveries.c.status == "pending",
            deliveries.c.event == "report.created",
        )
    )
    with records.database.writing() as connection:
        lock_study(connection, study)
        read_study(connection, study)
        connection.execute(update(studies).filter_by(name=study).values(hides_unsigned=hidden))
        for row in connection.execute(owed).all() if hidden else ():
            which = {"biopsy_id": row.biopsy_id, "version": json.loads(row.body)["data"]["version"]}
            if connection.execute(select(signatures).filter_by(**which)).first() is None:
                connection.execute(delete(deliveries).filter_by(id=row.id))
        action = "study.unsigned_hidden" if hidden else "study.unsigned_shown"
        note(connection, study, OPERATOR, action, reason=reason)


def shown_state(biopsy: BiopsyState, caller: Caller) -> BiopsyState:
    """Return the biopsy as the caller may see it: perhaps as if it had only its signed versions."""
    if not caller.signed_only:
        return biopsy
    if not biopsy.signed:
        biopsy = biopsy.model_copy(update=dict.fromkeys(_OF_THE_REPORT))
    return biopsy.model_copy(update={"latest_version": biopsy.version})
