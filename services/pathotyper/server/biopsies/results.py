"""Every biopsy's current result at once, without opening a report."""

from collections.abc import Mapping

from sqlalchemy import and_, select

from pathotyper.analysis import Biopsy
from pathotyper.core.tables import Value
from pathotyper.server.db.access import Caller
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import biopsies, versions
from pathotyper.stages.reporting.summary import with_method

_OWN = (*Biopsy.model_fields, "assay", "status", "error", "version")


def list_results(
    records: Records, caller: Caller, *, after: str | None = None, limit: int | None = None
) -> list[dict[str, Value]]:
    """Return a page of rows like those of `summary.csv`, in the order of the biopsies' ids."""
    current = and_(versions.c.biopsy_id == biopsies.c.id, versions.c.version == biopsies.c.version)
    query = (
        select(biopsies.c.id, versions.c.summary, *(biopsies.c[name] for name in _OWN))
        .select_from(biopsies.outerjoin(versions, current))
        .where(caller.sees(biopsies), biopsies.c.id > (after or ""))
        .order_by(biopsies.c.id)
        .limit(limit)
    )
    unreported: Mapping[str, Value] = {"evaluable": None, "reasons": None}
    with records.database.reading() as connection:
        return [
            {
                "biopsy": biopsy_id,
                **(with_method(summary) if summary else unreported),
                **dict(zip(_OWN, own, strict=True)),
            }
            for biopsy_id, summary, *own in connection.execute(query)
        ]
