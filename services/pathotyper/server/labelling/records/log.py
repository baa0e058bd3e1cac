"""The log of labels, which only grows, and what it adds up to.

An act is one person's labels for some cells, or the undoing of an earlier act. A cell's label is
its latest opinion that has not been undone.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, insert, select, update

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.db.access import Caller
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import biopsies
from pathotyper.server.labelling.records.jobs import request_job
from pathotyper.server.labelling.records.model_access import (
    StoredModel,
    find_model,
    lock_biopsies,
    revise,
)
from pathotyper.server.labelling.records.places import Place, place_of
from pathotyper.server.labelling.records.tables import acts, cells, opinions
from pathotyper.server.tasks.queues import TaskKind

Source = Literal["viewer", "uncertain", "random", "review", "file"]

_undoings = acts.alias("undoings")
_STANDS = ~exists().where(_undoings.c.undoes == acts.c.id)


class Act(Record):
    id: int
    cells: int
    revision: int
    """The next batch follows from it once the round has reached this revision."""


class Opinion(NamedTuple):
    act_id: int
    labeller: str
    source: str
    type_number: int | None
    created_at: datetime


def add_labels(
    records: Records,
    caller: Caller,
    model_id: str,
    source: Source,
    labels: Mapping[Place, str | int | None],
) -> Act:
    """Give each cell a type, or None to have it ignored, and start a round.

    A repeat of the caller's last act is that act, so that one undo still takes the labels back.
    """
    with records.writing() as transaction:
        connection = transaction.connection
        model = find_model(connection, caller, model_id, lock=True)
        numbers: dict[str | int | None, int] = {
            name: model.type_number(name) for name in set(labels.values()) if name is not None
        }
        wanted = {place.biopsy for place in labels}
        seen = model.takes_in(), caller.sees(biopsies), biopsies.c.id.in_(wanted)
        if lock_biopsies(connection, *seen) != wanted:
            raise NotFound("There is no such biopsy.")
        rows = cell_rows(connection, model.id, labels)
        if source == "random" and not all(row.offered_at_random for row in rows.values()):
            raise InputRejected("Only the cells of a random batch can be labelled as random.")
        types = {rows[place].id: numbers.get(name) for place, name in labels.items()}
        last = _last_act_if_same(connection, model, caller, source, types)
        if last is not None and all(row.act_id == last for row in rows.values()):
            return Act(id=last, cells=len(types), revision=model.revision)
        act_id = _append(connection, model, caller, source)
        given = [{"act_id": act_id, "cell_id": cell, "type_number": n} for cell, n in types.items()]
        connection.execute(insert(opinions), given)
        return _take_effect(transaction, model, caller, act_id)


def undo_act(records: Records, caller: Caller, model_id: str, act_id: int | None) -> Act:
    """Undo one of the caller's own acts; by default, the latest that still has cells."""
    with records.writing() as transaction:
        connection = transaction.connection
        model = find_model(connection, caller, model_id, lock=True)
        if (found := undoable_act(connection, model, caller, act_id)) is None:
            raise Conflict("You have no such labels to undo.")
        _append(connection, model, caller, "undo", undoes=found)
        return _take_effect(transaction, model, caller, found)


def undoable_act(
    connection: Connection, model: StoredModel, caller: Caller, act_id: int | None = None
) -> int | None:
    """Return the caller's latest act that can be undone, or else None. `act_id` allows only one."""
    seen = select(opinions).join(cells).where(model.shows(caller, cells))
    own = select(acts.c.id).where(acts.c.model_id == model.id, _STANDS)
    own = own.where(acts.c.labeller == caller.name)
    own = own.where(seen.where(opinions.c.act_id == acts.c.id).exists())
    own = own if act_id is None else own.where(acts.c.id == act_id)
    latest: int | None = connection.scalar(own.order_by(acts.c.id.desc()).limit(1))
    return latest


def cell_rows(connection: Connection, model_id: str, places: Collection[Place]) -> dict[Place, Any]:
    """Return the row of each cell, made if it is new."""
    on_biopsies = cells.c.biopsy.in_({place.biopsy for place in places})
    query = select(cells).where(cells.c.model_id == model_id, on_biopsies)
    if len(places) < 1000:
        query = query.where(cells.c.x.in_({place.x for place in places}))
    rows = {place_of(row): row for row in connection.execute(query)}
    if new := [place._asdict() | {"model_id": model_id} for place in places if place not in rows]:
        made = connection.execute(insert(cells).returning(cells), new)
        rows |= {place_of(row): row for row in made}
    return {place: rows[place] for place in places}


def standing_opinions(
    connection: Connection, which: ColumnElement[bool]
) -> defaultdict[int, list[Opinion]]:
    """Return each cell's opinions that have not been undone, the oldest first."""
    columns = (opinions.c.act_id, acts.c.labeller, acts.c.source, opinions.c.type_number)
    query = select(opinions.c.cell_id, *columns, acts.c.created_at).join_from(opinions, acts)
    found = defaultdict(list)
    for cell_id, *opinion in connection.execute(query.where(which, _STANDS).order_by(acts.c.id)):
        found[cell_id].append(Opinion(*opinion))
    return found


def _last_act_if_same(
    connection: Connection,
    model: StoredModel,
    caller: Caller,
    source: Source,
    types: Mapping[int, int | None],
) -> int | None:
    """Return the caller's last act, if it gave just these cells these types, from this source."""
    own = select(acts).where(acts.c.model_id == model.id, acts.c.labeller == caller.name)
    last = connection.execute(own.order_by(acts.c.id.desc()).limit(1)).first()
    if last is None or last.source != source:
        return None
    given = select(opinions.c.cell_id, opinions.c.type_number).where(opinions.c.act_id == last.id)
    return last.id if dict(connection.execute(given).tuples().all()) == types else None


def _append(
    connection: Connection, model: StoredModel, caller: Caller, source: str, **more: int
) -> int:
    row = {"model_id": model.id, "labeller": caller.name, "source": source, **more}
    return int(connection.scalars(insert(acts).returning(acts.c.id), row).one())


def _take_effect(transaction: Transaction, model: StoredModel, caller: Caller, act_id: int) -> Act:
    connection = transaction.connection
    touched = select(opinions.c.cell_id).where(opinions.c.act_id == act_id).correlate(None)
    standing = standing_opinions(connection, opinions.c.cell_id.in_(touched))
    sums = [{"cell": cell} | _add_up(standing[cell]) for cell in connection.scalars(touched)]
    if any(each and each[-1].type_number in model.removed_types for each in standing.values()):
        raise Conflict("That would bring back a type that has been removed. Label the cells anew.")
    connection.execute(update(cells).where(cells.c.id == bindparam("cell")), sums)
    request_job(transaction, model.id, TaskKind.ROUND, caller.actor)
    return Act(id=act_id, cells=len(sums), revision=revise(connection, model).revision)


def _add_up(standing: list[Opinion]) -> dict[str, object]:
    """People disagree if their latest opinions differ. A review settles those before it.

    A file may hold a model's calls, so a cell that it labels is no longer one of the random sample.
    """
    views: dict[str, int | None] = {}
    drawn = False
    for opinion in standing:
        if opinion.source == "review":
            views.clear()
        views[opinion.labeller] = opinion.type_number
        drawn = opinion.source == "random" or (drawn and opinion.source != "file")
    return {
        "act_id": standing[-1].act_id if standing else None,
        "type_number": standing[-1].type_number if standing else None,
        "drawn": drawn,
        "disputed": len(set(views.values())) > 1,
    }
