"""A worker's hold on a task. Only the present holder of a lease can settle its task."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, delete, or_, select, update

from pathotyper.server.db.biopsies import BiopsyState, lock_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.schema import refuse_newer_database
from pathotyper.server.db.tables import analyses, tasks
from pathotyper.server.tasks.queues import JOBS, SLOW, TaskKind, add_chore, enqueue


class LeaseLost(Exception):
    """The task was given to another worker, or its analysis has ended."""


class Lease(NamedTuple):
    """The columns of a running task."""

    id: int
    lease: str
    kind: str
    queue: str
    name: str
    biopsy_id: str
    analysis_id: str | None
    queued_at: datetime
    failures: int
    losses: int
    outages: int
    outage_since: datetime | None

    @property
    def is_chore(self) -> bool:
        """Return whether the task is a chore.

        One is never given up, as it may have pixels to remove.
        """
        return self.analysis_id is None and self.kind not in JOBS


LEASE_COLUMNS = tuple(tasks.c[name] for name in Lease._fields)

_THE_TASK, _OURS = tasks.c.id == bindparam("task"), tasks.c.lease == bindparam("token")
_CLAIM = (
    update(tasks)
    .where(_THE_TASK, or_(tasks.c.state == "queued", _OURS))
    .values(state="running", lease=bindparam("token"))
    .returning(*LEASE_COLUMNS)
)
_CHANGE = update(tasks).where(_THE_TASK, _OURS)


def claim(records: Records, task_id: int, token: str) -> Lease | None:
    """Take a queued task. With the same token it can be repeated, should the answer be lost."""
    values = {"task": task_id, "token": token, "due_at": now(records.settings.lease_seconds)}
    with records.database.writing() as connection:
        refuse_newer_database(connection)
        row = connection.execute(_CLAIM, values).first()
    return None if row is None else Lease._make(row)


def renew(records: Records, lease: Lease) -> None:
    with records.writing() as transaction:
        change(transaction, lease, due_at=now(records.settings.lease_seconds))


def change(transaction: Transaction, lease: Lease, /, **values: object) -> None:
    """Set columns of the task, or raise `LeaseLost`. This is the fence."""
    which = {"task": lease.id, "token": lease.lease}
    if not transaction.connection.execute(_CHANGE, which | values).rowcount:
        raise LeaseLost


@contextmanager
def settling(records: Records, lease: Lease) -> Iterator[tuple[Transaction, BiopsyState]]:
    """Yield a transaction in which an analysis's task is marked as done, and its locked biopsy."""
    with records.writing() as transaction:
        if (biopsy := lock_biopsy(transaction.connection, lease.biopsy_id)) is None:
            raise LeaseLost
        change(transaction, lease, state="done", lease=None, due_at=None)
        yield transaction, biopsy


def postpone(transaction: Transaction, lease: Lease, seconds: float, **counts: object) -> None:
    change(transaction, lease, state="delayed", lease=None, due_at=now(seconds), **counts)


def give_back(records: Records, lease: Lease, **counts: int) -> None:
    """Queue the task again at once."""
    with records.writing() as transaction:
        postpone(transaction, lease, 0, **counts)
        enqueue(transaction, tasks.c.id == lease.id)


def set_aside(records: Records, lease: Lease) -> None:
    """Give the task back, to the slow queue. Those of its analysis that wait beside it follow."""
    beside = tasks.c.analysis_id == lease.analysis_id, tasks.c.queue == lease.queue
    with records.writing() as transaction:
        lock_biopsy(transaction.connection, lease.biopsy_id)
        postpone(transaction, lease, 0)
        transaction.connection.execute(update(tasks).where(*beside).values(queue=SLOW))
        enqueue(transaction, tasks.c.id == lease.id)


def finish_chore(transaction: Transaction, lease: Lease) -> None:
    change(transaction, lease, state="done")
    transaction.connection.execute(delete(tasks).where(tasks.c.id == lease.id))


def tidy_after(records: Records, lease: Lease) -> None:
    """Queue another clear-up if the task's analysis has ended.

    A task whose lease was lost may have written after the first one.
    """
    if lease.analysis_id is None:
        return
    under_way = select(analyses.c.id).where(
        analyses.c.id == lease.analysis_id, analyses.c.outcome.is_(None)
    )
    with records.writing() as transaction:
        if transaction.connection.scalar(under_way) is None:
            add_chore(transaction, TaskKind.TIDY, lease.biopsy_id, lease.analysis_id)
