"""The study's settings, and the record of what was done."""

import json
from datetime import datetime
from typing import Any

from flask import Response
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.routes.specification import BiopsyPath, answer, guarded, problems
from pathotyper.server.biopsies import deliveries
from pathotyper.server.biopsies.deliveries import Delivery
from pathotyper.server.biopsies.trail import visible_trail
from pathotyper.server.studies import studies
from pathotyper.server.studies.studies import Study

api = guarded("Study", "What the study is pinned to, and who did what and when.")


class PageQuery(Record):
    offset: int = Field(default=0, ge=0, le=2**31)
    """How many entries to pass over. The trail only grows, so an offset keeps its place."""
    limit: int = Field(default=100, ge=1, le=1000)
    newest_first: bool = False
    """In this order, a new entry moves the rest along."""


class AuditEntry(Record):
    at: datetime
    actor: str
    action: str
    biopsy_id: str | None
    details: dict[str, Any]
    sha256: str
    """Its link in the chain, which `pathotyper audit verify` checks."""


class AuditPage(Record):
    items: list[AuditEntry]
    """The oldest first, unless the query says otherwise."""
    next_offset: int | None
    """Null on the last page."""


class Assays(Record):
    items: list[str]
    """The study's default first."""


class Deliveries(Record):
    items: list[Delivery]


@api.get("/study", responses={200: Study})
def get_study() -> Response:
    """Get the study's assay, models and settings"""
    records, caller = records_and_caller()
    study = studies.get_study(records, caller.study)
    sites = tuple(site for site in study.sites if caller.site in (None, site))
    return answer(study.model_copy(update={"sites": sites}))


@api.get("/assays", responses={200: Assays})
def list_assays() -> Response:
    """List the assays that a biopsy may name"""
    records, caller = records_and_caller()
    return answer(Assays(items=studies.get_study(records, caller.study).assays))


@api.get("/audit", responses={200: AuditPage} | problems(403))
def get_study_audit(query: PageQuery) -> Response:
    """Get the study's audit trail

    For admins of the whole study.
    """
    return _trail(None, query)


@api.get("/biopsies/<id>/audit", responses={200: AuditPage} | problems(403, 404))
def get_biopsy_audit(path: BiopsyPath, query: PageQuery) -> Response:
    """Get a biopsy's audit trail

    For admins.
    """
    return _trail(path.id, query)


@api.get("/biopsies/<id>/webhooks", responses={200: Deliveries} | problems(404))
def list_webhooks(path: BiopsyPath) -> Response:
    """See how a biopsy's webhooks fared"""
    return answer(Deliveries(items=deliveries.list_deliveries(*records_and_caller(), path.id)))


def _trail(biopsy_id: str | None, stretch: PageQuery) -> Response:
    entries = visible_trail(
        *records_and_caller(), biopsy_id, stretch.offset, stretch.limit + 1, stretch.newest_first
    )
    # An entry's number counts the entries of other studies too, so it stays behind.
    items = [
        AuditEntry(
            **entry.model_dump(exclude={"number", "study", "details"}),
            details=json.loads(entry.details),
        )
        for entry in entries[: stretch.limit]
    ]
    following = stretch.offset + stretch.limit if len(entries) > stretch.limit else None
    return answer(AuditPage(items=items, next_offset=following))
