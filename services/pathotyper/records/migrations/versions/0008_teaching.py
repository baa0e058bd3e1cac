"""A study's own models, with their labels, rounds and published versions."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "site_models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("assay", sa.Text(), nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("types", sa.JSON(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study"], ["studies.name"], name="fk_site_models_study"),
        sa.PrimaryKeyConstraint("id", name="pk_site_models"),
    )
    op.create_table(
        "model_jobs",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("asked_by", sa.Text(), nullable=False),
        sa.Column("again", sa.Boolean(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("share_done", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=True),
        sa.Column("basis", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_model_jobs_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "kind", name="pk_model_jobs"),
    )
    op.create_table(
        "label_acts",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("labeller", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("undoes", _SERIAL, nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_label_acts_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_label_acts"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_label_acts_model_id", "label_acts", ["model_id"])
    op.create_index("ix_label_acts_undoes", "label_acts", ["undoes"])
    op.create_table(
        "label_cells",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("biopsy", sa.Text(), nullable=False),
        sa.Column("slide", sa.Integer(), nullable=False),
        sa.Column("scene", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("held_by", sa.Text(), nullable=True),
        sa.Column("held_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("offered_at_random", sa.Boolean(), nullable=False),
        sa.Column("act_id", _SERIAL, nullable=True),
        sa.Column("type_number", sa.Integer(), nullable=True),
        sa.Column("drawn", sa.Boolean(), nullable=False),
        sa.Column("disputed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy"], ["biopsies.id"], name="fk_label_cells_biopsy", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_label_cells_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_label_cells"),
        sa.UniqueConstraint(
            "model_id",
            "biopsy",
            "slide",
            "scene",
            "x",
            "y",
            name="uq_label_cells_model_id_biopsy_slide_scene_x_y",
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_label_cells_biopsy", "label_cells", ["biopsy"])
    op.create_table(
        "label_opinions",
        sa.Column("act_id", _SERIAL, nullable=False),
        sa.Column("cell_id", _SERIAL, nullable=False),
        sa.Column("type_number", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["act_id"], ["label_acts.id"], name="fk_label_opinions_act_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["cell_id"], ["label_cells.id"], name="fk_label_opinions_cell_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("act_id", "cell_id", name="pk_label_opinions"),
    )
    op.create_index("ix_label_opinions_cell_id", "label_opinions", ["cell_id"])
    op.create_table(
        "round_offers",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("audience", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("biopsy", sa.Text(), nullable=False),
        sa.Column("slide", sa.Integer(), nullable=False),
        sa.Column("scene", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("guess", sa.Integer(), nullable=True),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["biopsy"], ["biopsies.id"], name="fk_round_offers_biopsy", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_round_offers_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "kind", "audience", "rank", name="pk_round_offers"),
    )
    op.create_index("ix_round_offers_biopsy", "round_offers", ["biopsy"])
    op.create_table(
        "round_scenes",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("biopsy", sa.Text(), nullable=False),
        sa.Column("slide", sa.Integer(), nullable=False),
        sa.Column("scene", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("cells", sa.Integer(), nullable=False),
        sa.Column("uncertainty", sa.Double(), nullable=True),
        sa.Column("heat", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["biopsy"], ["biopsies.id"], name="fk_round_scenes_biopsy", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_round_scenes_model_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint(
            "model_id",
            "biopsy",
            "slide",
            "scene",
            name="uq_round_scenes_model_id_biopsy_slide_scene",
        ),
    )
    op.create_index("ix_round_scenes_biopsy", "round_scenes", ["biopsy"])
    op.create_table(
        "map_points",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("biopsy", sa.Text(), nullable=False),
        sa.Column("slide", sa.Integer(), nullable=False),
        sa.Column("scene", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("u", sa.Double(), nullable=False),
        sa.Column("v", sa.Double(), nullable=False),
        sa.Column("guess", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["biopsy"], ["biopsies.id"], name="fk_map_points_biopsy", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_map_points_model_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_map_points_biopsy", "map_points", ["biopsy"])
    op.create_index("ix_map_points_model_id", "map_points", ["model_id"])
    op.create_table(
        "publications",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("bundle_sha256", sa.Text(), nullable=False),
        sa.Column("published_by", sa.Text(), nullable=False),
        sa.Column("assessment", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_publications_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "version", name="pk_publications"),
    )
