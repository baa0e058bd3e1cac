"""Versions share files that have hashes, a count's result is in its version, and jobs can wait."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_BIOPSIES = sa.table("biopsies", sa.column("pathotype"), sa.column("evaluable", sa.Boolean))


def upgrade() -> None:
    op.add_column(
        "versions", sa.Column("shared_keys", sa.JSON, nullable=False, server_default="{}")
    )
    op.create_table(
        "file_hashes",
        _biopsy(),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("sha256", sa.Text, nullable=False),
    )
    op.execute(
        "INSERT INTO file_hashes (biopsy_id, key, sha256) "
        "SELECT biopsy_id, folder || '/report.json', report_sha256 FROM versions"
    )
    overruled = sa.update(_BIOPSIES).where(_BIOPSIES.c.pathotype == "not_evaluable")
    op.execute(overruled.values(evaluable=False))
    # Each result is also in the analysis that its finishing began, and in the audit trail.
    op.drop_column("counts", "result")
    op.drop_column("counts", "finished_at")
    op.add_column("analyses", sa.Column("signed_copy", sa.Text))
    op.create_table(
        "reanalyses",
        _biopsy(),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("error", sa.Text),
    )


def _biopsy() -> sa.Column[str]:
    owner = sa.ForeignKey("biopsies.id", ondelete="CASCADE")
    return sa.Column("biopsy_id", sa.Text, owner, primary_key=True)
