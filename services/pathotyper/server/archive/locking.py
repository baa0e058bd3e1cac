"""Locking and unlocking a study. These are the operator's, so they take no key."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, delete, func, insert, or_, select

from pathotyper.server.archive.contents import whole_study
from pathotyper.server.biopsies.results import list_results, results_csv
from pathotyper.server.biopsies.starting import awaits_correction
from pathotyper.server.db import OPERATOR, Conflict, Records
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import find_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.locks import StudyLock, hold_off_changes
from pathotyper.server.db.tables import IN_USE, biopsies, locked_results, reanalyses, study_locks
from pathotyper.server.db.text import MAX_REASON, required
from pathotyper.server.labelling.records.tables import jobs, site_models
from pathotyper.server.studies.studies import read_study

_MOST_NAMED = 5


class Frozen(NamedTuple):
    """What a lock has frozen."""

    lock: StudyLock
    biopsies: int
    reported: int
    signed: int
    passed_over: list[str]
    """The biopsies whose last act is not in the table, since it is unsigned or has failed."""


def freeze_study(records: Records, name: str, reason: str) -> Frozen:
    """Lock a study, and keep its table as this release gives it now.

    Raises `Conflict` while work that was accepted has yet to reach the reports.
    """
    reason = required("reason", reason, MAX_REASON)
    with records.database.writing() as connection:
        hold_off_changes(connection, name)
        if lock := read_study(connection, name).lock:
            raise Conflict(f"The study has been locked since {lock.locked_at:%Y-%m-%d}.")
        _require_settled(connection, name)
        rows, passed_over = list_results(records, whole_study(name)), _passed_over(connection, name)
        table = results_csv(rows)
        sha256 = hashlib.sha256(table).hexdigest()
        note(connection, name, OPERATOR, "study.locked", reason=reason, summary_sha256=sha256)
        lock = StudyLock(locked_at=now(), reason=reason, summary_sha256=sha256)
        connection.execute(insert(study_locks), dict(lock) | {"study": name, "summary_csv": table})
        if kept := [{"biopsy_id": row["biopsy"], "result": row} for row in rows]:
            connection.execute(insert(locked_results), kept)
    reported, signed = (sum(bool(row.get(c)) for row in rows) for c in ("version", "signed_by"))
    return Frozen(lock, len(rows), reported, signed, passed_over)


def unfreeze_study(records: Records, name: str, reason: str) -> None:
    """Unlock a study. Of its frozen table, only the hash in the audit trail stays."""
    reason = required("reason", reason, MAX_REASON)
    with records.database.writing() as connection:
        hold_off_changes(connection, name)
        if read_study(connection, name).lock is None:
            raise Conflict("The study is not locked.")
        own = select(biopsies.c.id).filter_by(study=name)
        connection.execute(delete(locked_results).where(locked_results.c.biopsy_id.in_(own)))
        connection.execute(delete(study_locks).filter_by(study=name))
        note(connection, name, OPERATOR, "study.unlocked", reason=reason)


def _require_settled(connection: Connection, name: str) -> None:
    own = select(biopsies.c.id).filter_by(study=name).order_by(biopsies.c.created_at)
    in_line = biopsies.c.id.in_(select(reanalyses.c.biopsy_id).filter_by(error=None))
    busy = own.where(or_(biopsies.c.status.in_(("queued", "running")), in_line))
    if ids := connection.scalars(busy).all():
        raise Conflict(
            f"These biopsies are being analysed, or wait to be: {name_some(ids)}. "
            "Wait for them or cancel them, and then lock the study."
        )
    stopped = own.where(biopsies.c.status != "succeeded", biopsies.c.version.is_not(None))
    ids = connection.scalars(stopped.where(IN_USE)).all()
    states = [find_biopsy(connection, whole_study(name), each) for each in ids]
    if ids := [state.id for state in states if awaits_correction(connection, state)]:
        raise Conflict(
            f"The reports of these biopsies lack a correction: {name_some(ids)}. "
            "Retry them, and then lock the study."
        )
    running = jobs.c.state.in_(("queued", "running")), site_models.c.study == name
    if connection.scalar(select(func.count()).select_from(jobs.join(site_models)).where(*running)):
        raise Conflict("A model of the study is learning. Wait for it, and then lock the study.")


def _passed_over(connection: Connection, name: str) -> list[str]:
    failed = and_(biopsies.c.status == "failed", biopsies.c.version.is_not(None))
    later = or_(failed, biopsies.c.latest_version > biopsies.c.version)
    query = select(biopsies.c.id).filter_by(study=name).where(IN_USE, later)
    return list(connection.scalars(query.order_by(biopsies.c.created_at)))


def name_some(ids: Sequence[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
