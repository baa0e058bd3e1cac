"""The first tables, and the triggers that keep the audit trail and the reports as written."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_REFUSED = (
    ("audit", "UPDATE"),
    ("audit", "DELETE"),
    ("versions", "UPDATE"),
    ("signatures", "UPDATE"),
)
_MESSAGE = "These rows never change."


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "sqlite":
        refused, action = [*_REFUSED], f"BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
    else:
        op.execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION '{_MESSAGE}'; END $$"
        )
        refused, action = [*_REFUSED, ("audit", "TRUNCATE")], "EXECUTE FUNCTION refuse()"
    for table, event in refused:
        op.execute(f"CREATE TRIGGER {table}_no_{event.lower()} BEFORE {event} ON {table} {action}")


def _create_tables() -> None:
    op.create_table(
        "audit",
        sa.Column(
            "number",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            autoincrement=False,
            nullable=False,
        ),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("biopsy_id", sa.Text()),
        sa.Column("details", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_audit"),
    )
    op.create_index("ix_audit_biopsy_id", "audit", ["biopsy_id"])
    op.create_table(
        "studies",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("pin", sa.Text(), nullable=False),
        sa.Column("other_pins", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("webhook_secret", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_studies"),
    )
    op.create_table(
        "biopsies",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("visit", sa.Text()),
        sa.Column("site", sa.Text()),
        sa.Column("joint", sa.Text()),
        sa.Column("batch", sa.Text()),
        sa.Column("assay", sa.Text(), server_default="synovium", nullable=False),
        sa.Column("panel", sa.Text()),
        sa.Column("callback_url", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("tasks_done", sa.Integer(), nullable=False),
        sa.Column("tasks_total", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("latest_version", sa.Integer()),
        sa.Column("pathotype", sa.Text()),
        sa.Column("plasma_percent", sa.Double()),
        sa.Column("signed", sa.Boolean()),
        sa.Column("evaluable", sa.Boolean()),
        sa.Column("synovium_confirmed", sa.Boolean()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study"], ["studies.name"], name="fk_biopsies_study"),
        sa.PrimaryKeyConstraint("id", name="pk_biopsies"),
    )
    op.create_index("ix_biopsies_status", "biopsies", ["status"])
    op.create_index("ix_biopsies_study_created_at_id", "biopsies", ["study", "created_at", "id"])
    op.create_index(
        "ix_biopsies_study_pathotype_created_at_id",
        "biopsies",
        ["study", "pathotype", "created_at", "id"],
    )
    op.create_index(
        "ix_biopsies_study_site_created_at_id", "biopsies", ["study", "site", "created_at", "id"]
    )
    op.create_index(
        "ix_biopsies_study_status_created_at_id",
        "biopsies",
        ["study", "status", "created_at", "id"],
    )
    op.create_index(
        "ix_biopsies_study_subject_created_at_id",
        "biopsies",
        ["study", "subject", "created_at", "id"],
    )
    op.create_index(
        "ix_biopsies_study_visit_created_at_id", "biopsies", ["study", "visit", "created_at", "id"]
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("user", sa.Text()),
        sa.Column("site", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["study"], ["studies.name"], name="fk_keys_study"),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("sha256", name="uq_keys_sha256"),
    )
    op.create_table(
        "site_models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("site", sa.Text()),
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
        "tallies",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("measure", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("squares", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["study"], ["studies.name"], name="fk_tallies_study"),
        sa.PrimaryKeyConstraint("study", "day", "measure", "label", name="pk_tallies"),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("site", sa.Text()),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("received_bytes", sa.BigInteger(), nullable=False),
        sa.Column("chunks", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study"], ["studies.name"], name="fk_uploads_study"),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
    )
    op.create_table(
        "analyses",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("pin", sa.Text(), nullable=False),
        sa.Column("frozen", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("outcome", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_analyses_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_analyses"),
    )
    op.create_index("ix_analyses_biopsy_id", "analyses", ["biopsy_id"])
    op.create_index("ix_analyses_outcome", "analyses", ["outcome"])
    op.create_table(
        "counts",
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("cells_sha256", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("sample", sa.LargeBinary(), nullable=False),
        sa.Column("answers", sa.LargeBinary(), nullable=False),
        sa.Column("counted_by", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON()),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_counts_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("biopsy_id", "number", name="pk_counts"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_deliveries_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
    )
    op.create_index("ix_deliveries_biopsy_id", "deliveries", ["biopsy_id"])
    op.create_table(
        "idempotency_keys",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("request_sha256", sa.Text(), nullable=False),
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_idempotency_keys_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sha256", name="pk_idempotency_keys"),
    )
    op.create_index("ix_idempotency_keys_biopsy_id", "idempotency_keys", ["biopsy_id"])
    op.create_table(
        "label_acts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("labeller", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("undoes", sa.BigInteger().with_variant(sa.Integer(), "sqlite")),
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
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("biopsy", sa.Text(), nullable=False),
        sa.Column("slide", sa.Integer(), nullable=False),
        sa.Column("scene", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("held_by", sa.Text()),
        sa.Column("held_until", sa.DateTime(timezone=True)),
        sa.Column("offered_at_random", sa.Boolean(), nullable=False),
        sa.Column("act_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite")),
        sa.Column("type_number", sa.Integer()),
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
        "map_points",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("biopsy", sa.Text(), nullable=False),
        sa.Column("slide", sa.Integer(), nullable=False),
        sa.Column("scene", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("u", sa.Double(), nullable=False),
        sa.Column("v", sa.Double(), nullable=False),
        sa.Column("guess", sa.Integer()),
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
        "model_jobs",
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("asked_by", sa.Text(), nullable=False),
        sa.Column("again", sa.Boolean(), nullable=False),
        sa.Column("stage", sa.Text()),
        sa.Column("share_done", sa.Double(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("revision", sa.Integer()),
        sa.Column("basis", sa.Text()),
        sa.ForeignKeyConstraint(
            ["model_id"], ["site_models.id"], name="fk_model_jobs_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "kind", name="pk_model_jobs"),
    )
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
    op.create_table(
        "reads",
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("findings", sa.JSON(), nullable=False),
        sa.Column("read_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("amended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_reads_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("biopsy_id", "reader", name="pk_reads"),
    )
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
        sa.Column("guess", sa.Integer()),
        sa.Column("probability", sa.Double()),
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
        sa.Column("uncertainty", sa.Double()),
        sa.Column("heat", sa.LargeBinary()),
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
        "sign_ins",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name="fk_sign_ins_key_id"),
        sa.PrimaryKeyConstraint("sha256", name="pk_sign_ins"),
    )
    op.create_index("ix_sign_ins_expires_at", "sign_ins", ["expires_at"])
    op.create_table(
        "slides",
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("zipped", sa.Boolean(), nullable=False),
        sa.Column("mpp", sa.Double()),
        sa.Column("region_wkb", sa.LargeBinary()),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_slides_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("biopsy_id", "position", name="pk_slides"),
    )
    op.create_index("ix_slides_sha256", "slides", ["sha256"])
    op.create_table(
        "versions",
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("supersedes", sa.Integer()),
        sa.Column("reason", sa.Text()),
        sa.Column("pathotype", sa.Text()),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("report_sha256", sa.Text(), nullable=False),
        sa.Column("summary", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_versions_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("biopsy_id", "version", name="pk_versions"),
    )
    op.create_table(
        "label_opinions",
        sa.Column("act_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("cell_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("type_number", sa.Integer()),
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
        "signatures",
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("signed_by", sa.Text(), nullable=False),
        sa.Column("signed_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy_id", "version"],
            ["versions.biopsy_id", "versions.version"],
            name="fk_signatures_biopsy_id_version",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("biopsy_id", "version", name="pk_signatures"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("biopsy_id", sa.Text(), nullable=False),
        sa.Column("analysis_id", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("losses", sa.Integer(), nullable=False),
        sa.Column("outages", sa.Integer(), nullable=False),
        sa.Column("outage_since", sa.DateTime(timezone=True)),
        sa.Column("lease", sa.Text()),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("queued_at", sa.DateTime(timezone=True)),
        sa.Column("published_at", sa.DateTime(timezone=True)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name="fk_tasks_analysis_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
        sa.UniqueConstraint("analysis_id", "name", name="uq_tasks_analysis_id_name"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_tasks_analysis_id_state_rank_id", "tasks", ["analysis_id", "state", "rank", "id"]
    )
    op.create_index("ix_tasks_state_due_at", "tasks", ["state", "due_at"])
