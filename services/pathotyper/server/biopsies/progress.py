"""Moving an analysis on: the scheduler runs in the transaction that completes a task."""

from collections.abc import Collection, Iterator, Sequence, Set
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select

from pathotyper.analysis import Analysis, Task
from pathotyper.analysis.plan import Plan
from pathotyper.analysis.scheduler import ready_tasks
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.tallies import TalliedValue, tally
from pathotyper.server.biopsies.versions import Draft, add_versions
from pathotyper.server.db.biopsies import StoredSlide, set_biopsy, stored_slides
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import analyses, biopsies, tasks
from pathotyper.server.db.version_files import StoredFile, files_by_version
from pathotyper.server.studies.pins import Pin
from pathotyper.server.tasks.leases import Lease, LeaseLost, settling
from pathotyper.server.tasks.queues import add_plan, add_steps, fill_window, named_task, task_name

_LOOK_AHEAD = 16
"""More than the needs of any task but a join."""
_MOST_NAMES = 1000
"""In one query. SQLite takes 32,766 parameters, and a gate feeds a task for every block."""

_STATES = select(tasks.c.name, tasks.c.state).where(tasks.c.analysis_id == bindparam("analysis"))
_STATES_AMONG = _STATES.where(tasks.c.name.in_(bindparam("names", expanding=True)))


class Order(NamedTuple):
    """What a worker needs to know of an analysis. None of it changes."""

    id: str
    biopsy_id: str
    analysis: Analysis
    pin: Pin
    slides: tuple[StoredSlide, ...]
    signed_copy: Analysis | None
    """To be made before the analysis's own version, and added with it."""


def read_order(records: Records, analysis_id: str) -> Order:
    with records.database.reading() as connection:
        row = connection.execute(select(analyses).where(analyses.c.id == analysis_id)).first()
        if row is None or not (slides := stored_slides(connection, row.biopsy_id)):
            raise LeaseLost
    analysis, pin = Analysis.model_validate_json(row.frozen), Pin.model_validate_json(row.pin)
    copy = Analysis.model_validate_json(row.signed_copy) if row.signed_copy else None
    return Order(analysis_id, row.biopsy_id, analysis, pin, slides, copy)


def complete_plan(
    records: Records, lease: Lease, order: Order, plan: Plan, settled: Set[Task]
) -> None:
    """Follow a plan from here on. Its `settled` tasks need not run."""
    with settling(records, lease) as (transaction, biopsy):
        transaction.connection.execute(delete(tasks).where(tasks.c.analysis_id == order.id))
        add_steps(transaction, biopsy.id, order.id, settled, "done")
        add_steps(transaction, biopsy.id, order.id, ready_tasks(plan, settled), "waiting")
        fill_window(transaction, order.id)
        whole = Task(Step.REPORT) in plan.needs
        counts = {"tasks_done": len(settled), "tasks_total": len(plan.needs)} if whole else {}
        set_biopsy(transaction.connection, biopsy.id, status="running", **counts)


def complete_step(records: Records, lease: Lease, order: Order, plan: Plan) -> None:
    task = named_task(lease.name)
    with settling(records, lease) as (transaction, biopsy):
        connection = transaction.connection
        if task.step is Step.SURVEY:
            finished = _Finished(connection, order.id, plan.needs)
            if not ready_tasks(plan, finished):
                add_plan(transaction, biopsy.id, order.id, "waiting")
        else:
            fed = plan.feeds[task]
            wanted = {*fed, *(need for next_ in fed for need in plan.needs[next_][-_LOOK_AHEAD:])}
            released = ready_tasks(plan, _Finished(connection, order.id, wanted), after=task)
            add_steps(transaction, biopsy.id, order.id, released, "waiting")
            set_biopsy(connection, biopsy.id, tasks_done=biopsy.tasks_done + 1)
        fill_window(transaction, order.id)


def complete_report(
    records: Records,
    lease: Lease,
    order: Order,
    drafts: Sequence[Draft],
    found: Collection[TalliedValue] = (),
) -> None:
    with settling(records, lease) as (transaction, biopsy):
        add_versions(transaction, biopsy, order.id, drafts)
        if order.analysis.version == 1:  # a later version would count the same slides again
            tally(transaction.connection, biopsy.study, now().date(), found)


def kept_files(records: Records, biopsy_id: str) -> set[StoredFile] | None:
    """Return the files of all the biopsy's versions, or None if there is no such biopsy."""
    with records.database.reading() as connection:
        if connection.scalar(select(biopsies.c.id).filter_by(id=biopsy_id)) is None:
            return None
        by_version = files_by_version(connection, biopsy_id)
    return {file for files in by_version.values() for file in files.values()}


def statuses(records: Records, biopsy_ids: Collection[str]) -> dict[str, str]:
    """Return each biopsy's status by id, leaving out deleted ones."""
    query = select(biopsies.c.id, biopsies.c.status).where(biopsies.c.id.in_(biopsy_ids))
    with records.database.reading() as connection:
        return dict(connection.execute(query).all())


class _Finished(Set[Task]):
    """An analysis's finished tasks. One query answers for those that will probably be asked about.

    The rest are read only when a join's last inputs are all done, so seldom more than once.
    """

    def __init__(self, connection: Connection, analysis_id: str, likely: Collection[Task]) -> None:
        self._connection, self._which = connection, {"analysis": analysis_id}
        names = {task_name(task): task for task in islice(likely, _MOST_NAMES)}
        states = dict(connection.execute(_STATES_AMONG, self._which | {"names": [*names]}).all())
        self._known = {task: states.get(name) == "done" for name, task in names.items()}
        self._all: set[Task] | None = None

    def __contains__(self, task: object) -> bool:
        return self._known[task] if task in self._known else task in self._read_all()

    def __iter__(self) -> Iterator[Task]:
        return iter(self._read_all())

    def __len__(self) -> int:
        return len(self._read_all())

    def _read_all(self) -> set[Task]:
        if self._all is None:
            rows = self._connection.execute(_STATES, self._which)
            self._all = {named_task(name) for name, state in rows if state == "done"}
        return self._all
