"""People sign in through a provider, and a study can hide unsigned results from its sites."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for name in ("account", "identity"):
        op.add_column("keys", sa.Column(name, sa.Text))
    op.add_column("sign_ins", sa.Column("authenticated_at", sa.DateTime(timezone=True)))
    hidden = sa.Column("hides_unsigned", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("studies", hidden)
