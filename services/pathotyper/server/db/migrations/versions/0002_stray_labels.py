"""Which labels the last round could not learn from."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "label_cells", sa.Column("stray", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    # No round has looked for them yet, so every model is stale.
    op.execute("UPDATE model_jobs SET basis = NULL")
