"""Bringing a study's reports up to its present pins."""

import contextlib

from pathotyper.core.schema import Record
from pathotyper.server.biopsies.analyses import latest_successes
from pathotyper.server.biopsies.changes import reanalyse_biopsy
from pathotyper.server.db.access import Caller
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import NotFound
from pathotyper.server.db.tables import biopsies
from pathotyper.server.studies.pins import Pin
from pathotyper.server.studies.studies import read_study


class Outdated(Record):
    id: str
    subject: str | None
    visit: str | None
    under_way: bool
    """It is being analysed again now."""


def list_outdated(records: Records, caller: Caller, assay: str | None) -> list[Outdated]:
    """The biopsies whose latest report was made with another pin than the study has now."""
    caller.require("reviewer")
    with records.database.reading() as connection:
        pins = read_study(connection, caller.study).pins
        rows = latest_successes(connection, caller.sees(biopsies))
    used = {text: Pin.model_validate_json(text) for text in {row.pin for row in rows}}
    return [
        Outdated(
            id=row.biopsy_id,
            subject=row.subject,
            visit=row.visit,
            under_way=row.status in ("queued", "running"),
        )
        for row in rows
        if assay in (None, row.assay) and used[row.pin] != pins[row.assay]
    ]


def reanalyse_outdated(
    records: Records, caller: Caller, assay: str | None, reason: str | None
) -> list[Outdated]:
    for biopsy in list_outdated(records, caller, assay):
        if not biopsy.under_way:
            with contextlib.suppress(NotFound):  # it was deleted meanwhile
                reanalyse_biopsy(records, caller, biopsy.id, reason)
    return list_outdated(records, caller, assay)
