"""Bringing a study's reports up to its present pins.

The request only lists the biopsies in the database. Sweeps start a few at a time, each on its own,
so the job outlasts a restart, no biopsy stops another, and new biopsies do not wait behind it.
"""

from sqlalchemy import (
    Connection,
    Text,
    and_,
    bindparam,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.analyses import last_basis
from pathotyper.server.biopsies.changes import start_reanalysis
from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import lock_biopsy
from pathotyper.server.db.context import Records
from pathotyper.server.db.locks import require_unlocked
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import IN_USE, analyses, biopsies, reanalyses, tasks
from pathotyper.server.db.text import MAX_REASON, clean
from pathotyper.server.studies.pins import Pin
from pathotyper.server.studies.studies import lock_study, read_study

_UNDER_WAY = biopsies.c.status.in_(("queued", "running"))
_WAITING = reanalyses.c.error.is_(None)


class Outdated(Record):
    id: str
    name: str | None
    subject: str | None
    visit: str | None
    under_way: bool
    """It is being analysed now, or waits for its turn."""
    error: str | None
    """Why its re-analysis failed, or could not be started."""


def list_outdated(records: Records, caller: Caller, assay: str | None) -> list[Outdated]:
    """Return the biopsies whose latest report was made with another pin than the study has now."""
    caller.require("reviewer")
    with records.database.reading() as connection:
        return _outdated(connection, caller, assay)


def reanalyse_outdated(
    records: Records, caller: Caller, assay: str | None, reason: str | None
) -> list[Outdated]:
    """Put each outdated biopsy in line. To ask again takes up those that have failed."""
    caller.require("reviewer")
    request = {"actor": caller.actor, "reason": clean("reason", reason, MAX_REASON)}
    with records.database.writing() as connection:
        lock_study(connection, caller.study)
        require_unlocked(connection, caller.study)
        seen = select(biopsies.c.id).where(caller.sees(biopsies))
        waiting = select(reanalyses.c.biopsy_id).where(_WAITING)
        wanted = {each.id for each in _outdated(connection, caller, assay)}
        connection.execute(delete(reanalyses).where(~_WAITING, reanalyses.c.biopsy_id.in_(seen)))
        if ids := wanted - set(connection.scalars(waiting)):
            # Selected, so that a biopsy that was deleted meanwhile is passed over.
            given = select(biopsies.c.id, *(literal(value, Text) for value in request.values()))
            each = given.where(biopsies.c.id == bindparam("biopsy"))
            adding = insert(reanalyses).from_select(["biopsy_id", *request], each)
            connection.execute(adding, [{"biopsy": biopsy_id} for biopsy_id in ids])
    start_waiting(records)
    return list_outdated(records, caller, assay)


def start_waiting(records: Records) -> None:
    """Start waiting re-analyses, until a full set of analyses stands ready for the next places."""
    held = select(func.count()).where(tasks.c.state == "held")
    idle = select(reanalyses.c.biopsy_id).join(biopsies).where(_WAITING, ~_UNDER_WAY)
    with records.database.reading() as connection:
        room = records.settings.analyses_at_once - connection.scalars(held).one()
        ids = connection.scalars(idle.order_by(biopsies.c.created_at).limit(max(room, 0))).all()
    for biopsy_id in ids:
        try:
            _start(records, biopsy_id)
        except (Conflict, InputRejected) as error:
            with records.database.writing() as connection:
                refused = update(reanalyses).filter_by(biopsy_id=biopsy_id)
                connection.execute(refused.values(error=str(error)))


def _start(records: Records, biopsy_id: str) -> None:
    with records.writing() as transaction:
        connection, this = transaction.connection, reanalyses.c.biopsy_id == biopsy_id
        biopsy = lock_biopsy(connection, biopsy_id)
        request = connection.execute(select(reanalyses).where(this, _WAITING)).first()
        if biopsy is None or request is None or biopsy.under_way:
            return
        pin = read_study(connection, biopsy.study).pins[biopsy.assay]
        if last_basis(connection, biopsy_id, "succeeded").pin == pin:  # It has caught up meanwhile.
            connection.execute(delete(reanalyses).where(this))
        else:
            start_reanalysis(transaction, biopsy, request.actor, request.reason)


def _outdated(connection: Connection, caller: Caller, assay: str | None) -> list[Outdated]:
    pins = read_study(connection, caller.study).pins
    query = (
        select(
            *(biopsies.c[name] for name in ("id", "name", "subject", "visit", "assay")),
            (_UNDER_WAY | and_(reanalyses.c.actor.is_not(None), _WAITING)).label("under_way"),
            func.coalesce(reanalyses.c.error, biopsies.c.error).label("error"),
            analyses.c.pin,
        )
        .select_from(biopsies.join(analyses).outerjoin(reanalyses))
        .where(caller.sees(biopsies), IN_USE, analyses.c.outcome == "succeeded")
        .order_by(biopsies.c.id, analyses.c.created_at)
    )
    rows = {row.id: row for row in connection.execute(query)}.values()  # Each biopsy's last.
    used = {text: Pin.model_validate_json(text) for text in {row.pin for row in rows}}
    return [
        Outdated(**{name: getattr(row, name) for name in Outdated.model_fields})
        for row in rows
        if assay in (None, row.assay) and used[row.pin] != pins[row.assay]
    ]
