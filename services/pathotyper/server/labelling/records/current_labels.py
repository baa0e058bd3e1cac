"""Reading the labels as they stand."""

from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import func, select

from pathotyper.core.schema import Record
from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import find_biopsy
from pathotyper.server.db.context import Records
from pathotyper.server.labelling.records.log import standing_opinions
from pathotyper.server.labelling.records.model_access import find_model
from pathotyper.server.labelling.records.places import Cell, place_of
from pathotyper.server.labelling.records.tables import cells, opinions


class Given(Record):
    labeller: str
    type: str | None
    source: str
    at: datetime


class LabelledCell(Cell):
    id: int
    type: str | None
    """Null for a cell that is ignored."""
    drawn: bool
    """It was drawn at random, and labelled without the model's opinion."""
    disputed: bool
    """The people who labelled it disagree."""
    history: list[Given]
    """The oldest first. The last one stands."""


class LabelFilter(Record):
    type: str | None = None
    only: Literal["ignored", "disputed", "drawn"] | None = None
    biopsy: str | None = None
    ids: str | None = Field(default=None, pattern=r"^[0-9]{1,18}(,[0-9]{1,18}){0,99}$")
    """Up to 100 cells' ids, with commas between."""


class LabelList(Record):
    items: list[LabelledCell]
    """The latest first."""
    total: int


_ONLY = {
    "ignored": cells.c.type_number.is_(None),
    "disputed": cells.c.disputed,
    "drawn": cells.c.drawn,
}


def list_labels(
    records: Records,
    caller: Caller,
    model_id: str,
    wanted: LabelFilter,
    offset: int = 0,
    limit: int | None = None,
) -> LabelList:
    with records.database.reading() as connection:
        model = find_model(connection, caller, model_id)
        which = [model.shows(caller, cells), cells.c.act_id.is_not(None)]
        if wanted.type is not None:
            which.append(cells.c.type_number == model.type_number(wanted.type))
        if wanted.only is not None:
            which.append(_ONLY[wanted.only])
        if wanted.biopsy is not None:
            which.append(cells.c.biopsy == find_biopsy(connection, caller, wanted.biopsy).id)
        if wanted.ids is not None:
            which.append(cells.c.id.in_([int(each) for each in wanted.ids.split(",")]))
        total = connection.scalars(select(func.count()).where(*which)).one()
        page = select(cells).where(*which).order_by(cells.c.act_id.desc(), cells.c.id)
        page = page.offset(offset).limit(limit)
        rows = connection.execute(page).all()
        on_page = opinions.c.cell_id.in_(page.with_only_columns(cells.c.id))
        standing = standing_opinions(connection, on_page)
    items = [
        LabelledCell(
            **place_of(row)._asdict(),
            id=row.id,
            type=model.type_name(row.type_number),
            drawn=row.drawn,
            disputed=row.disputed,
            history=[
                Given(labeller=who, type=model.type_name(number), source=source, at=at)
                for _, who, source, number, at in standing[row.id]
            ],
        )
        for row in rows
    ]
    return LabelList(items=items, total=total)
