"""What the list of biopsies shows of each current report."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("signed", "evaluable", "synovium_confirmed"):
        op.add_column("biopsies", sa.Column(name, sa.Boolean()))
    op.add_column("biopsies", sa.Column("plasma_percent", sa.Double()))
