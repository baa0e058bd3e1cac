"""A biopsy's own staining panel."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("biopsies", sa.Column("panel", sa.Text()))
