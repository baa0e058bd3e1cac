"""The part of the audit trail that a key may read."""

from sqlalchemy import select

from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import AuditRecord
from pathotyper.server.db.biopsies import find_biopsy
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Forbidden
from pathotyper.server.db.tables import audit


def visible_trail(
    records: Records,
    caller: Caller,
    biopsy_id: str | None,
    offset: int,
    limit: int,
    newest_first: bool = False,
) -> list[AuditRecord]:
    """Return a page of a biopsy's audit entries or, without one, the study's.

    Only an admin may ask.
    """
    caller.require("admin")
    order = audit.c.number.desc() if newest_first else audit.c.number.asc()
    query = select(audit).where(audit.c.study == caller.study).order_by(order)
    with records.database.reading() as connection:
        if biopsy_id is not None:
            query = query.where(audit.c.biopsy_id == find_biopsy(connection, caller, biopsy_id).id)
        elif caller.site is not None:
            raise Forbidden("The study's trail needs a key for the whole study.")
        rows = connection.execute(query.offset(offset).limit(limit))
        return [AuditRecord(**row._asdict()) for row in rows]
