"""Guided counts and blind reads."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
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
