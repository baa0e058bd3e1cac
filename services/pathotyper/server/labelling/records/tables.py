"""The tables of site models and their labels. Every row about a cell goes with its biopsy."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from pathotyper.server.db.columns import Serial, UtcDateTime, now
from pathotyper.server.db.tables import metadata

PLACE = ("biopsy", "slide", "scene", "x", "y")


def _owned_by(name: str, target: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


def _model(**options: Any) -> Column[str]:
    return _owned_by("model_id", "site_models.id", **options)


def _required(kind: Any, *names: str, **options: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, **options) for name in names]


def _place() -> list[Column[Any]]:
    biopsy = _owned_by("biopsy", "biopsies.id", index=True)
    return [biopsy, *_required(Integer, "slide", "scene"), *_required(Double, "x", "y")]


site_models = Table(
    "site_models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("study", Text, ForeignKey("studies.name"), nullable=False),
    Column("site", Text),
    *_required(Text, "name", "assay", "strategy"),
    # Labels name a type by its position here, so a removed type leaves a null.
    Column("types", JSON, nullable=False),
    Column("revision", Integer, nullable=False, default=0),
    Column("created_at", UtcDateTime, nullable=False, default=lambda: now()),
)

jobs = Table(
    "model_jobs",
    metadata,
    _model(primary_key=True),
    Column("kind", Text, primary_key=True),
    *_required(Text, "state", "asked_by"),
    Column("again", Boolean, nullable=False),
    Column("stage", Text),
    Column("share_done", Double, nullable=False),
    Column("error", Text),
    Column("revision", Integer),
    Column("basis", Text),
)

acts = Table(
    "label_acts",
    metadata,
    Column("id", Serial, primary_key=True),
    _model(index=True),
    *_required(Text, "labeller", "source"),
    Column("undoes", Serial, index=True),
    Column("created_at", UtcDateTime, nullable=False, default=lambda: now()),
    sqlite_autoincrement=True,
)

cells = Table(
    "label_cells",
    metadata,
    Column("id", Serial, primary_key=True),
    _model(),
    *_place(),
    Column("held_by", Text),
    Column("held_until", UtcDateTime),
    *_required(Boolean, "offered_at_random", default=False),
    # The rest is what the log adds up to. A cell with no `act_id` has no label.
    Column("act_id", Serial),
    Column("type_number", Integer),
    *_required(Boolean, "drawn", "disputed", default=False),
    # The last round found it on no cell that a model may learn from.
    Column("stray", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("model_id", *PLACE),
    sqlite_autoincrement=True,
)

opinions = Table(
    "label_opinions",
    metadata,
    _owned_by("act_id", "label_acts.id", Serial, primary_key=True),
    _owned_by("cell_id", "label_cells.id", Serial, primary_key=True, index=True),
    Column("type_number", Integer),
)

offers = Table(
    "round_offers",
    metadata,
    _model(primary_key=True),
    Column("kind", Text, primary_key=True),
    # A site's name, or empty for the whole study.
    Column("audience", Text, primary_key=True),
    Column("rank", Integer, primary_key=True),
    *_place(),
    Column("guess", Integer),
    Column("probability", Double),
)

scenes = Table(
    "round_scenes",
    metadata,
    _model(),
    *_place(),
    Column("cells", Integer, nullable=False),
    Column("uncertainty", Double),
    Column("heat", LargeBinary),
    UniqueConstraint("model_id", "biopsy", "slide", "scene"),
)

map_points = Table(
    "map_points",
    metadata,
    _model(index=True),
    *_place(),
    *_required(Double, "u", "v"),
    Column("guess", Integer),
)

publications = Table(
    "publications",
    metadata,
    _model(primary_key=True),
    Column("version", Integer, primary_key=True),
    *_required(Text, "bundle_sha256", "published_by"),
    Column("assessment", JSON, nullable=False),
    Column("created_at", UtcDateTime, nullable=False, default=lambda: now()),
)
