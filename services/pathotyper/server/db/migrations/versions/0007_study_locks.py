"""A study can be locked, which freezes its table."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "study_locks",
        sa.Column("study", sa.Text, sa.ForeignKey("studies.name"), primary_key=True),
        sa.Column("locked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("summary_csv", sa.LargeBinary, nullable=False),
        sa.Column("summary_sha256", sa.Text, nullable=False),
    )
    op.create_table(
        "locked_results",
        sa.Column("biopsy_id", sa.Text, primary_key=True),
        sa.Column("result", sa.JSON, nullable=False),
    )
