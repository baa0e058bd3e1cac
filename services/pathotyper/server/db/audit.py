"""The audit trail. Each entry's hash covers the one before, and triggers refuse any change."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert, select

from pathotyper.core.schema import Record
from pathotyper.errors import PathotyperError
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.database import hold_lock
from pathotyper.server.db.locks import require_unlocked
from pathotyper.server.db.tables import audit

_ORIGIN = "0" * 64
_PAGE = 5000
_WHILE_LOCKED = (
    "key.",
    "person.",
    "slide.downloaded",
    "study.exported",
    "study.secret_renewed",
    "study.unlocked",
    "study.unsigned_",
)
"""How the actions start that a locked study allows: they give access, and change no data."""


class TrailBroken(PathotyperError):
    """The audit trail has been altered."""


class AuditRecord(Record):
    number: int
    at: datetime
    study: str
    actor: str
    action: str
    biopsy_id: str | None
    details: str
    """A JSON object, as the very text that was hashed."""
    sha256: str

    def json_line(self) -> str:
        line = self.model_dump(mode="json") | {"details": json.loads(self.details)}
        return json.dumps(line) + "\n"


def note(
    connection: Connection,
    study: str,
    actor: str,
    action: str,
    biopsy_id: str | None = None,
    **details: object,
) -> None:
    """Append an entry, which stands or falls with the caller's transaction.

    Every change passes here, so this is where a locked study refuses it, with `StudyLocked`.
    """
    if not action.startswith(_WHILE_LOCKED):
        require_unlocked(connection, study)
    hold_lock(connection, "audit")
    newest = select(audit.c.number, audit.c.sha256).order_by(audit.c.number.desc()).limit(1)
    number, previous = connection.execute(newest).first() or (0, _ORIGIN)
    entry = {
        "number": number + 1,
        "at": now(),
        "study": study,
        "actor": actor,
        "action": action,
        "biopsy_id": biopsy_id,
        "details": json.dumps(details, sort_keys=True),
    }
    connection.execute(insert(audit), entry | {"sha256": _digest(previous, entry)})


def read_trail(
    records: Records, study: str | None = None, biopsy_id: str | None = None
) -> Iterator[AuditRecord]:
    """Yield the audit entries, oldest first.

    It checks no key, so first see that the caller may have them.
    """
    query = select(audit).order_by(audit.c.number).limit(_PAGE)
    if study is not None:
        query = query.where(audit.c.study == study)
    if biopsy_id is not None:
        query = query.where(audit.c.biopsy_id == biopsy_id)
    with records.database.reading() as connection:
        page = connection.execute(query).all()
    while page:
        yield from (AuditRecord(**row._asdict()) for row in page)
        with records.database.reading() as connection:
            page = connection.execute(query.where(audit.c.number > page[-1].number)).all()


def verify_trail(records: Records, anchor: str | None = None) -> tuple[int, str]:
    """Check the chain of hashes, and return the number of entries and the last hash.

    Raises `TrailBroken` if the trail was altered. A chain cannot show that its end was cut off, or
    that all of it was written anew. `anchor`, a last hash kept elsewhere from an earlier check,
    shows both up to that entry.
    """
    count, previous, anchored = 0, _ORIGIN, anchor in (None, _ORIGIN)
    for count, entry in enumerate(read_trail(records), start=1):
        if entry.number != count:
            raise TrailBroken(f"Entry {count} of the audit trail is missing.")
        if entry.sha256 != _digest(previous, entry.model_dump()):
            raise TrailBroken(f"Entry {count} of the audit trail has been altered.")
        previous = entry.sha256
        anchored |= previous == anchor
    if not anchored:
        raise TrailBroken("No entry has the anchor's hash: the trail was cut short or rewritten.")
    return count, previous


def _digest(previous: str, entry: Mapping[str, Any]) -> str:
    names = ("number", "study", "actor", "action", "biopsy_id", "details")
    at = entry["at"].isoformat(timespec="microseconds")
    text = json.dumps([previous, at, *(entry[name] for name in names)], separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
