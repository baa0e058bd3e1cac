"""The work that a model asks of a worker. Of each kind, a model has one task at most."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, insert, select, update

from pathotyper.core.schema import Record
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.labelling.records.model_access import StoredModel
from pathotyper.server.labelling.records.places import Place, place_of
from pathotyper.server.labelling.records.sources import SourceAnalysis, find_sources, sources_digest
from pathotyper.server.labelling.records.tables import cells, jobs, site_models
from pathotyper.server.studies.pins import Pin
from pathotyper.server.studies.studies import read_study
from pathotyper.server.tasks.leases import Lease, LeaseLost, change, finish_chore
from pathotyper.server.tasks.queues import TaskKind, add_chore


class Job(Record):
    state: Literal["queued", "running", "succeeded", "failed"]
    stage: str | None
    """What it is doing, in words."""
    share_done: float
    error: str | None
    revision: int | None
    """The model's revision that it last finished with."""

    @property
    def under_way(self) -> bool:
        return self.state in ("queued", "running")


class CellLabel(NamedTuple):
    place: Place
    type: str | None
    """None for a cell that is to be ignored."""
    drawn: bool
    """It was drawn at random, and labelled without the model's opinion."""
    stray: bool = False
    """The last round found it on no cell that a model may learn from."""


class JobInputs(NamedTuple):
    """All that a model's job works from."""

    model: StoredModel
    pin: Pin
    sources: list[SourceAnalysis]
    labels: list[CellLabel]
    outdated: int
    """Biopsies that are left out until they are analysed again."""


def read_jobs(connection: Connection, model_id: str) -> dict[str, Job]:
    rows = connection.execute(select(jobs).where(jobs.c.model_id == model_id))
    return {row.kind: Job(**{f: getattr(row, f) for f in Job.model_fields}) for row in rows}


def request_job(transaction: Transaction, model_id: str, kind: TaskKind, actor: str) -> None:
    """Queue a job of this kind for a model, unless one is queued already.

    A job that is running has already read its inputs, so it will run once more.
    """
    connection, which = transaction.connection, _the_job(model_id, kind)
    state = connection.scalar(select(jobs.c.state).where(which))
    if state == "running":
        connection.execute(update(jobs).where(which).values(again=True))
    elif state != "queued":
        fresh = {"asked_by": actor, "again": False, "share_done": 0, "stage": None, "error": None}
        statement = update(jobs).where(which) if state else insert(jobs)
        connection.execute(statement.values(model_id=model_id, kind=kind, state="queued", **fresh))
        add_chore(transaction, kind, "", model_id)


def read_job_inputs(records: Records, connection: Connection, model: StoredModel) -> JobInputs:
    pin = read_study(connection, model.study).pins[model.assay]
    sources, outdated = find_sources(records, connection, pin, model.takes_in())
    labelled = select(cells).where(cells.c.model_id == model.id, cells.c.act_id.is_not(None))
    usable = {source.biopsy_id for source in sources}
    labels = [
        CellLabel(place_of(row), model.type_name(row.type_number), row.drawn, row.stray)
        for row in connection.execute(labelled.order_by(cells.c.act_id, cells.c.id))
        if row.biopsy in usable
    ]
    return JobInputs(model, pin, sources, labels, outdated)


def begin_job(records: Records, lease: Lease) -> JobInputs:
    with records.writing() as transaction:
        model = _lock(transaction.connection, lease)
        _set(transaction, lease, state="running", again=False)
        return read_job_inputs(records, transaction.connection, model)


def report_progress(records: Records, lease: Lease, stage: str, share_done: float) -> None:
    with records.writing() as transaction:
        _set(transaction, lease, stage=stage, share_done=share_done)


@contextmanager
def finishing(
    records: Records, lease: Lease, inputs: JobInputs
) -> Iterator[tuple[Connection, str]]:
    """Yield a transaction in which the job is marked as done, and the actor who asked for it."""
    with records.writing() as transaction:
        connection, which = transaction.connection, _the_job(lease.name, lease.kind)
        _lock(connection, lease)
        done = {"revision": inputs.model.revision, "basis": sources_digest(inputs.sources)}
        _set(transaction, lease, state="succeeded", stage=None, share_done=1, **done)
        finish_chore(transaction, lease)
        job = connection.execute(select(jobs).where(which)).one()
        yield connection, job.asked_by
        if job.again:
            request_job(transaction, lease.name, TaskKind(lease.kind), job.asked_by)


def fail_job(records: Records, lease: Lease, error: str) -> None:
    with records.writing() as transaction:
        _lock(transaction.connection, lease)
        _set(transaction, lease, state="failed", stage=None, error=error)
        finish_chore(transaction, lease)


def _the_job(model_id: str, kind: str) -> ColumnElement[bool]:
    return (jobs.c.model_id == model_id) & (jobs.c.kind == str(kind))


def _lock(connection: Connection, lease: Lease) -> StoredModel:
    query = select(site_models).where(site_models.c.id == lease.name).with_for_update()
    if (row := connection.execute(query).first()) is None:
        raise LeaseLost
    return StoredModel(**row._asdict())


def _set(transaction: Transaction, lease: Lease, /, **values: object) -> None:
    change(transaction, lease, state="running")
    which = _the_job(lease.name, lease.kind)
    transaction.connection.execute(update(jobs).where(which).values(values))
