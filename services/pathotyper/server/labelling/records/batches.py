"""Handing out the cells that the last round chose, so that two people get different ones."""

from typing import Literal

from sqlalchemy import or_, select, update

from pathotyper.core.schema import Record
from pathotyper.server.db.access import Caller
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.labelling.records.log import cell_rows
from pathotyper.server.labelling.records.model_access import find_model
from pathotyper.server.labelling.records.places import Cell, place_of, same_cell
from pathotyper.server.labelling.records.tables import cells, offers

Kind = Literal["uncertain", "random"]

HOLD_SECONDS = 900

_WANTED = {
    # Even one that has a label, or the sample would lack the cells that people pick.
    "random": cells.c.drawn.is_not(True),
    "uncertain": cells.c.act_id.is_(None) & cells.c.offered_at_random.is_not(True),
}


class Offered(Cell):
    guess: str | None
    """The round's model's opinion. A random batch never has one."""
    probability: float | None


class Batch(Record):
    kind: Kind
    cells: list[Offered]
    """Empty if there is nothing to hand out: no cells, or too few labels to be unsure from."""


def take_batch(records: Records, caller: Caller, model_id: str, kind: Kind, size: int) -> Batch:
    """Hand the caller the next cells to label, and hold them for that key.

    Cells that nobody holds come first, then those that the key already holds.
    """
    with records.database.writing() as connection:
        model = find_model(connection, caller, model_id, lock=True)
        free = or_(cells.c.held_until.is_(None), cells.c.held_until < now())
        query = (
            select(offers)
            .outerjoin(cells, same_cell(offers, cells))
            .where(model.shows(caller, offers), offers.c.kind == kind, _WANTED[kind])
            .where(
                offers.c.audience == (caller.site or ""), free | (cells.c.held_by == caller.key_id)
            )
            .order_by(free.desc(), offers.c.rank)
        )
        chosen = {place_of(row): row for row in connection.execute(query.limit(size))}
        ids = [row.id for row in cell_rows(connection, model.id, chosen).values()]
        hold = {"held_by": caller.key_id, "held_until": now(HOLD_SECONDS)}
        drawn = {"offered_at_random": True} if kind == "random" else {}
        connection.execute(update(cells).where(cells.c.id.in_(ids)).values(hold | drawn))
    offered = [
        Offered(**place._asdict(), guess=model.type_name(row.guess), probability=row.probability)
        for place, row in chosen.items()
    ]
    return Batch(kind=kind, cells=offered)
