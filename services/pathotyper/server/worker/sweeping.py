"""Making up for what was lost or put off. Any worker may sweep, at any time."""

import contextlib
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select, update

from pathotyper.server.biopsies.reanalysis import start_waiting
from pathotyper.server.biopsies.uploads import expire_uploads
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.database import hold_lock
from pathotyper.server.db.tables import tasks
from pathotyper.server.tasks.leases import LEASE_COLUMNS, Lease, LeaseLost, give_back
from pathotyper.server.tasks.queues import enqueue, start_held_analyses
from pathotyper.server.worker.failing import fail

MAX_LOSSES = 5
"""A task that has been in hand at the death of this many workers is taken for the cause."""


def sweep(records: Records) -> None:
    """Queue the tasks whose delay is over, start waiting analyses, and end abandoned uploads."""
    with records.writing() as transaction:
        hold_lock(transaction.connection, "sweep")
        enqueue(transaction, _unlocked(tasks.c.state == "delayed", tasks.c.due_at <= now()))
        start_held_analyses(transaction)
        expire_uploads(transaction)
    start_waiting(records)


def republish(records: Records, queues: Collection[str], reached: datetime) -> int:
    """Publish again the queued tasks whose messages are lost, and count them.

    Age alone cannot tell a lost message from one in a long queue. But a queue is first in, first
    out: once its consumer has `reached` a moment, whatever was published well before is lost.
    """
    overdue = reached - timedelta(seconds=records.settings.lost_seconds)
    with records.writing() as transaction:
        hold_lock(transaction.connection, "sweep")
        return _publish_again(
            transaction, tasks.c.queue.in_(queues), tasks.c.published_at < overdue
        )


def reclaim(records: Records, *, everything: bool = False) -> list[Lease]:
    """Take back the tasks whose leases have run out, and return those leases."""
    query = select(*LEASE_COLUMNS).where(tasks.c.state == "running")
    with records.database.reading() as connection:
        rows = connection.execute(query if everything else query.where(tasks.c.due_at < now()))
        expired = [Lease(*row) for row in rows]
    reclaimed = []
    for lease in expired:
        with contextlib.suppress(LeaseLost):
            if lease.is_chore or lease.losses + 1 < MAX_LOSSES:
                give_back(records, lease, losses=lease.losses + 1)
            else:
                error = (
                    f"The {lease.kind} step lost its worker {MAX_LOSSES} times. "
                    "The worker may be short of memory."
                )
                fail(records, lease, error)
            reclaimed.append(lease)
    return reclaimed


def resume(records: Records) -> None:
    """Queue again all that was queued or running, as the only server of a database starts.

    No lease or message has survived its restart.
    """
    with records.writing() as transaction:
        _publish_again(transaction)
    reclaim(records, everything=True)


def _publish_again(transaction: Transaction, *which: ColumnElement[bool]) -> int:
    # `queued_at` stays, so that a needless copy cannot make its consumer seem further on.
    change = update(tasks).where(_unlocked(tasks.c.state == "queued", *which))
    rows = transaction.connection.execute(
        change.values(published_at=now()).returning(tasks.c.id, tasks.c.queue)
    ).all()
    for task_id, queue in sorted(map(tuple, rows)):
        transaction.outbox[queue].append(task_id)
    return len(rows)


def _unlocked(*which: ColumnElement[bool]) -> ColumnElement[bool]:
    """Rows that others are changing are left for the next sweep, which rules out deadlock."""
    ids = select(tasks.c.id).where(*which).with_for_update(skip_locked=True).correlate(None)
    return tasks.c.id.in_(ids)
