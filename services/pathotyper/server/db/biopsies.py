"""Finding biopsies."""

import base64
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, literal, select, tuple_, update

from pathotyper.analysis import Biopsy
from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.models.assays import Panel
from pathotyper.readouts.pathotype.verdict import Pathotype
from pathotyper.server.db.access import Caller
from pathotyper.server.db.columns import UtcDateTime
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import IN_USE, biopsies, slides, versions
from pathotyper.server.db.text import clean, is_id
from pathotyper.server.db.work_list import Need, needs_condition, search_condition

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

_SUMMARY = select(versions.c.summary).where(
    versions.c.biopsy_id == biopsies.c.id, versions.c.version == biopsies.c.version
)
_STATES = select(biopsies, _SUMMARY.scalar_subquery().label("summary"))
_FROM_SUMMARY = ("main_reason", "doubt", "next_step")


class BiopsyState(Biopsy):
    """A biopsy as it stands. `status`, `error` and the counts are those of its latest analysis."""

    id: str
    study: str
    assay: str
    callback_url: str | None
    status: Status
    error: str | None
    tasks_done: int
    tasks_total: int
    """Zero until the slides have been surveyed."""
    version: int | None
    """The current report: the one signed last or, with none signed, the latest."""
    latest_version: int | None
    pathotype: Pathotype | None
    """Of the current report, if its assay gives one. So are the next seven."""
    plasma_percent: float | None
    signed: bool | None
    evaluable: bool | None
    synovium_confirmed: bool | None
    main_reason: str | None = None
    """The first of the report's `reasons`. This and the next two are null for format 1."""
    doubt: str | None = None
    next_step: str | None = None
    withdrawn_at: datetime | None = None
    """A withdrawn biopsy stays on record, but is left out of the results and the work list."""
    withdrawn_reason: str | None = None
    created_at: datetime
    updated_at: datetime

    @property
    def fields(self) -> Biopsy:
        return Biopsy(**{name: getattr(self, name) for name in Biopsy.model_fields})

    def require_not_withdrawn(self) -> None:
        if self.withdrawn_at:
            raise Conflict("The biopsy is withdrawn. Reinstate it first.")

    @property
    def under_way(self) -> bool:
        return self.status in ("queued", "running")


class StoredSlide(Record):
    sha256: str
    size_bytes: int
    zipped: bool
    mpp: float | None
    region_wkb: bytes | None
    block: str | None


class Page(Record):
    items: tuple[BiopsyState, ...]
    next_cursor: str | None
    """None on the last page."""


def get_biopsy(records: Records, caller: Caller, biopsy_id: str) -> BiopsyState:
    with records.database.reading() as connection:
        return find_biopsy(connection, caller, biopsy_id)


def list_biopsies(
    records: Records,
    caller: Caller,
    filters: Mapping[str, str | None],
    *,
    needs: Need | None = None,
    search: str | None = None,
    updated_since: datetime | None = None,
    withdrawn: bool | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> Page:
    """Return a page of the caller's biopsies, newest first.

    `filters` gives exact values for any of `tables.FILTERS`.
    """
    order = (biopsies.c.created_at, biopsies.c.id)
    query = _STATES.where(caller.sees(biopsies))
    for name, value in filters.items():
        if value is not None:
            query = query.where(biopsies.c[name] == clean(name, value))
    if withdrawn is not None:
        query = query.where(~IN_USE if withdrawn else IN_USE)
    if filters.get("pathotype") is not None:
        query = query.where(caller.sees_result(biopsies))
    if needs is not None:
        query = query.where(needs_condition(needs, caller))
    if updated_since is not None:
        query = query.where(biopsies.c.updated_at >= updated_since)
    if text := clean("search", search):
        query = query.where(search_condition(text))
    if cursor is not None:
        created_at, biopsy_id = _position(cursor)
        query = query.where(
            tuple_(*order) < tuple_(literal(created_at, UtcDateTime), literal(biopsy_id))
        )
    query = query.order_by(*(column.desc() for column in order)).limit(limit + 1)
    with records.database.reading() as connection:
        items = tuple(_state(row, caller) for row in connection.execute(query))
    more = len(items) > limit
    return Page(items=items[:limit], next_cursor=_cursor(items[limit - 1]) if more else None)


def find_biopsy(
    connection: Connection, caller: Caller, biopsy_id: str, *, lock: bool = False
) -> BiopsyState:
    """Return the biopsy, or raise `NotFound` if the caller may not see it."""
    query = _STATES.where(biopsies.c.id == biopsy_id, caller.sees(biopsies))
    query = query.with_for_update() if lock else query
    if not is_id(biopsy_id) or (row := connection.execute(query).first()) is None:
        raise NotFound("There is no such biopsy.")
    return _state(row, caller)


def lock_biopsy(connection: Connection, biopsy_id: str) -> BiopsyState | None:
    """Lock a biopsy for a worker and return it, or return None if it is gone.

    Whoever changes a biopsy, its analyses or their tasks holds this lock.
    """
    query = _STATES.where(biopsies.c.id == biopsy_id).with_for_update()
    row = connection.execute(query).first()
    return None if row is None else _state(row)


def set_biopsy(connection: Connection, biopsy_id: str, **values: object) -> None:
    connection.execute(update(biopsies).where(biopsies.c.id == biopsy_id).values(values))


def stored_slides(connection: Connection, biopsy_id: str) -> tuple[StoredSlide, ...]:
    columns = (slides.c[name] for name in StoredSlide.model_fields)
    query = select(*columns).where(slides.c.biopsy_id == biopsy_id).order_by(slides.c.position)
    return tuple(StoredSlide(**row._asdict()) for row in connection.execute(query))


def own_panel(connection: Connection, biopsy_id: str) -> Panel | None:
    text = connection.scalar(select(biopsies.c.panel).where(biopsies.c.id == biopsy_id))
    return None if text is None else Panel.model_validate_json(text)


def _state(row: Row[Any], caller: Caller | None = None) -> BiopsyState:
    values = row._asdict() | {name: (row.summary or {}).get(name) for name in _FROM_SUMMARY}
    state = {name: values[name] for name in BiopsyState.model_fields}
    # Moved to another site, it sends the old one no result, and shows the new one no token.
    lapsed = row.callback_site not in (None, row.site)
    if lapsed or (caller and not caller.sees_callback(row.callback_site)):
        state["callback_url"] = None
    return BiopsyState(**state)


def _cursor(last: BiopsyState) -> str:
    position = f"{last.created_at.isoformat()} {last.id}"
    return base64.urlsafe_b64encode(position.encode()).decode().rstrip("=")


def _position(cursor: str) -> tuple[datetime, str]:
    try:
        created_at, biopsy_id = base64.urlsafe_b64decode(cursor + "==").decode().split(" ")
        if is_id(biopsy_id):
            return datetime.fromisoformat(created_at).astimezone(UTC), biopsy_id
    except (ValueError, OverflowError):
        pass
    raise InputRejected("The cursor is not one that a page gave.")
