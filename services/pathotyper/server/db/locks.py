"""A study's lock, which every change must pass."""

from datetime import datetime

from sqlalchemy import Connection, select

from pathotyper.core.schema import Record
from pathotyper.server.db.database import hold_lock
from pathotyper.server.db.refusals import StudyLocked
from pathotyper.server.db.tables import study_locks


class StudyLock(Record):
    locked_at: datetime
    reason: str
    summary_sha256: str
    """Of the study's table as it was locked, which is `summary.csv` in an archive."""


def read_lock(connection: Connection, study: str) -> StudyLock | None:
    columns = (study_locks.c[name] for name in StudyLock.model_fields)
    row = connection.execute(select(*columns).filter_by(study=study)).first()
    return None if row is None else StudyLock(**row._asdict())


def require_unlocked(connection: Connection, study: str) -> None:
    """Raise `StudyLocked`, or else keep the study unlocked until the transaction ends."""
    hold_lock(connection, f"changes to {study}", shared=True)
    if lock := read_lock(connection, study):
        raise StudyLocked(
            f"The study {study} has been locked since {lock.locked_at:%Y-%m-%d}, so nothing in it "
            "can change. Its operator can undo that with `pathotyper studies unlock`."
        )


def hold_off_changes(connection: Connection, study: str) -> None:
    """Wait for the changes that have passed `require_unlocked`, and keep later ones waiting."""
    hold_lock(connection, f"changes to {study}")
