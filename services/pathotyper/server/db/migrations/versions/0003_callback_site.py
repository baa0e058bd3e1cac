"""Which site a biopsy's callback belongs to."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("biopsies", sa.Column("callback_site", sa.Text()))
