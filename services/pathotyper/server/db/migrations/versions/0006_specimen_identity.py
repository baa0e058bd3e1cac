"""A biopsy has an identity and can be withdrawn, a slide has a block, and a study has lists."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("name", "accession", "collected", "withdrawn_reason"):
        op.add_column("biopsies", sa.Column(name, sa.Text))
    op.add_column("biopsies", sa.Column("withdrawn_at", sa.DateTime(timezone=True)))
    for name in ("name", "accession"):
        columns = ["study", name, "created_at", "id"]
        op.create_index(f"ix_biopsies_{'_'.join(columns)}", "biopsies", columns)
    op.add_column("slides", sa.Column("block", sa.Text))
    for name in ("sites", "visits"):
        op.add_column("studies", sa.Column(name, sa.JSON, nullable=False, server_default="[]"))
