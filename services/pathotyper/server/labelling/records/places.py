"""Where a cell is. Labels are anchored there, so that they outlast any one analysis."""

from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import ColumnElement, Table, and_

from pathotyper.core.schema import Record
from pathotyper.server.labelling.records.tables import PLACE


class SceneAddress(Record):
    biopsy: str = Field(pattern="^[0-9a-f]{32}$")
    slide: int = Field(default=0, ge=0, le=2**15)
    """Its position in the biopsy, from 0."""
    scene: int = Field(default=0, ge=0, le=2**15)


class Cell(SceneAddress):
    x: float = Field(ge=0, le=1e7)
    """In level-0 pixels."""
    y: float = Field(ge=0, le=1e7)


class Place(NamedTuple):
    """A `Cell`, light enough to be handled by the thousand."""

    biopsy: str
    slide: int
    scene: int
    x: float
    y: float


def place_of(row: Any) -> Place:
    return Place(*(getattr(row, name) for name in PLACE))


def same_cell(one: Table, other: Table) -> ColumnElement[bool]:
    return and_(*(one.c[name] == other.c[name] for name in ("model_id", *PLACE)))
