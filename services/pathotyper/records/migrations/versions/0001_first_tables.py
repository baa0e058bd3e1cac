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
        sa.Column("callback_url", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("tasks_done", sa.Integer(), nullable=False),
        sa.Column("tasks_total", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("latest_version", sa.Integer()),
        sa.Column("pathotype", sa.Text()),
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
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["biopsy_id"], ["biopsies.id"], name="fk_versions_biopsy_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("biopsy_id", "version", name="pk_versions"),
    )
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
