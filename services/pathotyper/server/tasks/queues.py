"""Putting tasks in line.

A task is `held` (its analysis waits for a place), `waiting` (for room in its analysis's window),
`delayed` (until `due_at`), `queued` (published), `running` (leased until `due_at`) or `done`.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, func, insert, or_, select, update

from pathotyper.analysis import Task
from pathotyper.analysis.scheduler import urgency
from pathotyper.analysis.steps import steps_of
from pathotyper.geometry import Block
from pathotyper.models.assays import Step
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Transaction
from pathotyper.server.db.database import hold_lock
from pathotyper.server.db.tables import analyses, tasks


class TaskKind(StrEnum):
    """The kinds of task that are not steps."""

    PLAN = "plan"
    WEBHOOK = "webhook"
    TIDY = "tidy"
    """Remove what an analysis that has ended left behind or, if the biopsy is gone, everything."""
    EXPIRE = "expire"
    """Remove an upload's chunks."""
    ROUND = "round"
    """Fit a site's quick model to its labels, and score every cell."""
    MAP = "map"
    PUBLISH = "publish"


JOBS = (TaskKind.ROUND, TaskKind.MAP, TaskKind.PUBLISH)
"""The tasks of a site's model, whose id is their name."""


CHORES = "chores"
"""The reporting service's second queue, so that a slow webhook delays no report."""
SLOW = "slow"
"""The tiling service's second queue, for a slide that has held up a worker and may hang."""
ROUNDS, TRAINING = "rounds", "training"
"""The classification service's other queues. Someone is waiting for a round, so it stands in line
neither behind analyses nor behind minutes of training."""

QUEUES: dict[str, tuple[Step | TaskKind, ...]] = {
    "tiling": (TaskKind.PLAN, *steps_of("tiling")),
    **{
        stage: steps_of(stage)
        for stage in ("segmentation", "nuclei", "features", "classification", "reporting")
    },
    SLOW: (),
    CHORES: (TaskKind.WEBHOOK, TaskKind.TIDY, TaskKind.EXPIRE),
    ROUNDS: (TaskKind.ROUND,),
    TRAINING: (TaskKind.MAP, TaskKind.PUBLISH),
}
_QUEUE_OF = {kind: queue for queue, kinds in QUEUES.items() for kind in kinds}

_OF_ANALYSIS = tasks.c.analysis_id == bindparam("analysis")
_IN_WINDOW = select(func.count()).where(
    _OF_ANALYSIS, tasks.c.state.in_(("queued", "running", "delayed"))
)
_NEXT_IN_LINE = (
    select(tasks.c.id)
    .where(_OF_ANALYSIS, tasks.c.state == "waiting")
    .order_by(tasks.c.rank, tasks.c.id)
    .limit(bindparam("room"))
)


def task_name(task: Task) -> str:
    """Return the name under which a task is stored.

    >>> task_name(Task(Step.CUT, 1, (Block(0, 2, 4), Block(0, 2, 5))))
    'cut 1 0,2,4 0,2,5'
    """
    return " ".join((task.step, str(task.slide), *("{},{},{}".format(*b) for b in task.blocks)))


def named_task(name: str) -> Task:
    step, slide, *blocks = name.split()
    return Task(Step(step), int(slide), tuple(Block(*map(int, b.split(","))) for b in blocks))


def add_steps(
    transaction: Transaction, biopsy_id: str, analysis_id: str, steps: Iterable[Task], state: str
) -> None:
    rows = [
        _row(task.step, biopsy_id, task_name(task), state)
        | {"analysis_id": analysis_id, "rank": urgency(task)[0]}
        for task in sorted(steps, key=urgency)
    ]
    if rows:
        transaction.connection.execute(insert(tasks), rows)


def add_plan(transaction: Transaction, biopsy_id: str, analysis_id: str, state: str) -> None:
    row = _row(TaskKind.PLAN, biopsy_id, TaskKind.PLAN, state) | {"analysis_id": analysis_id}
    transaction.connection.execute(insert(tasks), row)


def add_chore(
    transaction: Transaction,
    kind: TaskKind,
    biopsy_id: str,
    name: str = "",
    delay_seconds: float = 0,
) -> int:
    row = _row(kind, biopsy_id, name, "delayed") | {"due_at": now(delay_seconds)}
    task_id: int = transaction.connection.scalars(insert(tasks).returning(tasks.c.id), row).one()
    if not delay_seconds:
        enqueue(transaction, tasks.c.id == task_id)
    return task_id


def enqueue(transaction: Transaction, *which: ColumnElement[bool]) -> None:
    """Mark tasks as queued, and publish them after the commit."""
    moment = now()
    change = (
        update(tasks)
        .where(*which)
        .values(state="queued", lease=None, due_at=None, queued_at=moment, published_at=moment)
        .returning(tasks.c.rank, tasks.c.id, tasks.c.queue)
    )
    for _, task_id, queue in sorted(map(tuple, transaction.connection.execute(change))):
        transaction.outbox[queue].append(task_id)


def fill_window(transaction: Transaction, analysis_id: str) -> None:
    """Queue the analysis's most urgent tasks, as far as its window has room."""
    connection, which = transaction.connection, {"analysis": analysis_id}
    room = transaction.settings.window - connection.scalars(_IN_WINDOW, which).one()
    if room > 0 and (ids := connection.scalars(_NEXT_IN_LINE, which | {"room": room}).all()):
        enqueue(transaction, tasks.c.id.in_(ids))


def start_held_analyses(transaction: Transaction) -> None:
    """Start the oldest held analyses, as far as there are places.

    Without a limit, a burst of biopsies would all hold scratch and compete for the disk cache.
    One in the slow queue takes no place, or a batch of slides that hang would take them all.
    """
    connection, held = transaction.connection, tasks.c.state == "held"
    hold_lock(connection, "admission")
    unfinished = select(func.count()).where(analyses.c.outcome.is_(None)).scalar_subquery()
    slow = and_(tasks.c.queue == SLOW, tasks.c.state.in_(("queued", "running")))
    aside = select(func.count(tasks.c.analysis_id.distinct())).where(or_(held, slow))
    started = unfinished - aside.scalar_subquery()
    places = transaction.settings.analyses_at_once - connection.scalars(select(started)).one()
    if places > 0:
        oldest = select(tasks.c.id).where(held).order_by(tasks.c.id).limit(places)
        if ids := connection.scalars(oldest.with_for_update(skip_locked=True)).all():
            enqueue(transaction, tasks.c.id.in_(ids))


def _row(kind: Step | TaskKind, biopsy_id: str, name: str, state: str) -> dict[str, Any]:
    route = {"kind": str(kind), "queue": _QUEUE_OF[kind]}
    return route | {"biopsy_id": biopsy_id, "name": str(name), "state": state}
