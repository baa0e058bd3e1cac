"""What the latest round and the latest map found. Each replaces the one before."""

import zlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update

from pathotyper.server.db.access import Caller
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import NotFound
from pathotyper.server.db.tables import biopsies
from pathotyper.server.labelling.heat import HeatMap
from pathotyper.server.labelling.records.model_access import StoredModel, find_model, lock_biopsies
from pathotyper.server.labelling.records.places import (
    Cell,
    Place,
    SceneAddress,
    place_of,
    same_cell,
)
from pathotyper.server.labelling.records.tables import PLACE, cells, map_points, offers, scenes


class Offer(NamedTuple):
    place: Place
    kind: str
    audience: str
    rank: int
    guess: int | None = None
    probability: float | None = None


class Scoring(NamedTuple):
    place: Place
    """The scene, and its hottest point."""
    cells: int
    uncertainty: float | None
    heat: bytes | None
    """From `packed`."""


class Point(NamedTuple):
    place: Place
    u: float
    v: float
    guess: int | None


class ScoredScene(Cell):
    """A scene that the last round read. `x` and `y` are where the round's model is least sure."""

    name: str | None
    subject: str | None
    visit: str | None
    cells: int
    uncertainty: float | None
    """The mean, from 0 to 1. Null until two types have labels."""


class MapPoint(Cell):
    u: float
    """From 0 to 1."""
    v: float
    guess: str | None
    type: str | None
    """Its label, if it has one."""


def packed(heat: HeatMap) -> bytes:
    return zlib.compress(heat.model_dump_json().encode(), 1)


def keep_round(
    connection: Connection,
    model: StoredModel,
    offered: Sequence[Offer],
    scored: Sequence[Scoring],
    stray: Collection[Place],
) -> None:
    _replace(connection, model, {offers: offered, scenes: scored})
    own = update(cells).where(cells.c.model_id == model.id)
    connection.execute(own.where(cells.c.stray).values(stray=False))
    if stray:
        at = own.where(*(cells.c[name] == bindparam(f"at_{name}") for name in PLACE))
        places = [{f"at_{name}": value for name, value in p._asdict().items()} for p in stray]
        connection.execute(at.values(stray=True), places)


def keep_map(connection: Connection, model: StoredModel, points: Sequence[Point]) -> None:
    _replace(connection, model, {map_points: points})


def list_scenes(records: Records, caller: Caller, model_id: str) -> list[ScoredScene]:
    """Return the scenes that the last round scored, the most uncertain first."""
    known = {**dict(biopsies.c.items()), **dict(scenes.c.items())}
    query = select(*(known[name] for name in ScoredScene.model_fields)).join_from(scenes, biopsies)
    query = query.order_by(scenes.c.uncertainty.desc().nulls_last(), biopsies.c.created_at)
    with records.database.reading() as connection:
        seen = find_model(connection, caller, model_id).shows(caller, scenes)
        return [ScoredScene(**row._asdict()) for row in connection.execute(query.where(seen))]


def read_heat(records: Records, caller: Caller, model_id: str, scene: SceneAddress) -> HeatMap:
    query = select(scenes.c.heat).filter_by(**dict(scene))
    with records.database.reading() as connection:
        seen = find_model(connection, caller, model_id).shows(caller, scenes)
        if (heat := connection.scalar(query.where(seen))) is None:
            raise NotFound("No round has scored this scene.")
    return HeatMap.model_validate_json(zlib.decompress(heat))


def read_map(records: Records, caller: Caller, model_id: str) -> list[MapPoint]:
    query = select(map_points, cells.c.type_number).outerjoin(cells, same_cell(map_points, cells))
    with records.database.reading() as connection:
        model = find_model(connection, caller, model_id)
        return [
            MapPoint(
                **place_of(row)._asdict(),
                u=row.u,
                v=row.v,
                guess=model.type_name(row.guess),
                type=model.type_name(row.type_number),
            )
            for row in connection.execute(query.where(model.shows(caller, map_points)))
        ]


def _replace(connection: Connection, model: StoredModel, found: dict[Table, Sequence[Any]]) -> None:
    remaining = lock_biopsies(connection, model.takes_in())
    for table, items in found.items():
        connection.execute(delete(table).where(table.c.model_id == model.id))
        rows = [
            {"model_id": model.id, **(fields := item._asdict()).pop("place")._asdict(), **fields}
            for item in items
            if item.place.biopsy in remaining
        ]
        if rows:
            connection.execute(insert(table), rows)
