"""Making and changing a model."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import Connection, delete, func, insert, select

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.models.assays import Step
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import tasks
from pathotyper.server.db.text import required
from pathotyper.server.labelling.records.jobs import (
    Job,
    JobInputs,
    read_job_inputs,
    read_jobs,
    request_job,
)
from pathotyper.server.labelling.records.log import undoable_act
from pathotyper.server.labelling.records.model_access import (
    StoredModel,
    Strategy,
    find_model,
    revise,
    visible_models,
)
from pathotyper.server.labelling.records.sources import sources_digest
from pathotyper.server.labelling.records.tables import cells, jobs, site_models
from pathotyper.server.studies.studies import ensure_assay, read_study
from pathotyper.server.tasks.queues import TaskKind
from pathotyper.training.cells.type_names import (
    IGNORED_CLASS,
    LONGEST_TYPE,
    MAX_TYPES,
    standard_name,
)


class NewModel(Record):
    name: str
    types: list[str] = Field(max_length=MAX_TYPES)
    assay: str | None = None
    """It learns from the biopsies of one assay: by default, the study's."""
    strategy: Strategy = "margin"


class ModelChange(Record):
    name: str | None = None
    strategy: Strategy | None = None
    rename_types: dict[str, str] = Field(default_factory=dict, max_length=MAX_TYPES)
    """From the old name to the new. Labels follow."""
    remove_types: list[str] = Field(default_factory=list, max_length=MAX_TYPES)
    """Only a type with no labels can go."""
    add_types: list[str] = Field(default_factory=list, max_length=MAX_TYPES)


class Tally(NamedTuple):
    type: str | None
    drawn: bool
    disputed: bool
    stray: bool
    cells: int


class ModelStatus(NamedTuple):
    inputs: JobInputs
    tallies: list[Tally]
    """Of the labels that the caller may see."""
    jobs: dict[str, Job]
    stale: set[str]
    """The kinds of job that have not finished since labels or biopsies changed."""
    last_act: int | None


def create_model(records: Records, caller: Caller, new: NewModel) -> str:
    """Create a model, start its first round, and return its id.

    The model of a site's key learns from that site alone.
    """
    caller.require("reviewer")
    row = {"id": uuid.uuid4().hex, "name": required("name", new.name), "types": _types(new.types)}
    if new.assay is not None:
        ensure_assay(records, caller.study, new.assay)
    with records.writing() as transaction:
        connection, model_id = transaction.connection, str(row["id"])
        study = read_study(connection, caller.study)
        assay = (study.pin if new.assay is None else study.pins[new.assay]).assay
        if Step.TYPE not in assay.steps or "cells" not in assay.models:
            raise InputRejected(f"The assay {assay.name} uses no cell classifier.")
        row |= {"assay": assay.name, "strategy": new.strategy}
        connection.execute(insert(site_models), row | {"study": caller.study, "site": caller.site})
        request_job(transaction, model_id, TaskKind.ROUND, caller.actor)
        note(connection, caller.study, caller.actor, "model.created", model=row)
    return model_id


def list_models(records: Records, caller: Caller) -> list[tuple[StoredModel, int]]:
    """Return the models, newest first, each with its number of labels that the caller may see."""
    query = select(site_models).where(visible_models(caller))
    with records.database.reading() as connection:
        rows = connection.execute(query.order_by(site_models.c.created_at.desc())).all()
        models = [StoredModel(**row._asdict()) for row in rows]
        return [(m, sum(t.cells for t in _tallies(connection, caller, m))) for m in models]


def get_model(records: Records, caller: Caller, model_id: str) -> StoredModel:
    with records.database.reading() as connection:
        return find_model(connection, caller, model_id)


def read_model_status(records: Records, caller: Caller, model_id: str) -> ModelStatus:
    with records.database.reading() as connection:
        model = find_model(connection, caller, model_id)
        inputs = read_job_inputs(records, connection, model)
        present = model.revision, sources_digest(inputs.sources)
        own = connection.execute(select(jobs).filter_by(model_id=model.id))
        stale = {job.kind for job in own if (job.revision, job.basis) != present}
        return ModelStatus(
            inputs,
            _tallies(connection, caller, model),
            read_jobs(connection, model.id),
            stale,
            undoable_act(connection, model, caller),
        )


def list_jobs(records: Records, caller: Caller, model_id: str) -> dict[str, Job]:
    with records.database.reading() as connection:
        return read_jobs(connection, find_model(connection, caller, model_id).id)


def start_job(records: Records, caller: Caller, model_id: str, kind: TaskKind) -> Job:
    with records.writing() as transaction:
        connection = transaction.connection
        model = find_model(connection, caller, model_id, lock=True)
        if kind is TaskKind.PUBLISH:
            model.require_owner(caller)
            if (job := read_jobs(connection, model.id).get(kind)) and job.under_way:
                raise Conflict("The model is being published already.")
        request_job(transaction, model.id, kind, caller.actor)
        return read_jobs(connection, model.id)[kind]


def change_model(records: Records, caller: Caller, model_id: str, change: ModelChange) -> None:
    with records.writing() as transaction:
        connection = transaction.connection
        model = find_model(connection, caller, model_id, lock=True)
        model.require_owner(caller)
        types = list(model.types)
        for old, new in change.rename_types.items():
            types[model.type_number(old)] = new
        for name in change.remove_types:
            labelled = select(cells.c.id).filter_by(model_id=model.id)
            if connection.scalar(labelled.filter_by(type_number=model.type_number(name)).limit(1)):
                raise Conflict(f"Cells are labelled {name!r}. Move them to another type first.")
            types[model.type_number(name)] = None
        changes = {
            "name": model.name if change.name is None else required("name", change.name),
            "strategy": change.strategy or model.strategy,
            "types": _types([*types, *change.add_types]),
        }
        revise(connection, model, **changes)
        request_job(transaction, model.id, TaskKind.ROUND, caller.actor)
        changed = {"id": model.id, **changes}
        note(connection, caller.study, caller.actor, "model.changed", model=changed)


def delete_model(records: Records, caller: Caller, model_id: str) -> None:
    """Delete a model and its labels. A study that is pinned to one of its publications stays so."""
    caller.require("admin")
    with records.database.writing() as connection:
        model = find_model(connection, caller, model_id, lock=True)
        model.require_owner(caller)
        connection.execute(delete(tasks).filter_by(biopsy_id="", name=model.id))
        connection.execute(delete(site_models).filter_by(id=model.id))
        gone = {"id": model.id, "name": model.name}
        note(connection, caller.study, caller.actor, "model.deleted", model=gone)


def _tallies(connection: Connection, caller: Caller, model: StoredModel) -> list[Tally]:
    groups = cells.c.type_number, cells.c.drawn, cells.c.disputed, cells.c.stray
    query = select(*groups, func.count()).where(model.shows(caller, cells))
    rows = connection.execute(query.where(cells.c.act_id.is_not(None)).group_by(*groups))
    return [Tally(model.type_name(row[0]), *row[1:]) for row in rows]


def _types(given: Sequence[str | None]) -> list[str | None]:
    types = [
        name if name is None else standard_name(required("name of a type", name, LONGEST_TYPE))
        for name in given
    ]
    names = [name.casefold() for name in types if name is not None]
    if not 2 <= len(names) <= MAX_TYPES:
        raise InputRejected(f"A model needs from 2 to {MAX_TYPES} types.")
    if IGNORED_CLASS.casefold() in names:
        raise InputRejected(f"{IGNORED_CLASS} marks ignored cells. Give the type another name.")
    if len(set(names)) < len(names):
        raise InputRejected("Two types have the same name.")
    return types
