"""Each version's row of the cohort table."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("versions", sa.Column("summary", sa.JSON(), nullable=False, server_default="{}"))
