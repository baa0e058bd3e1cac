"""Several assays in one study."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    other_pins = sa.Column("other_pins", sa.JSON(), nullable=False, server_default="[]")
    assay = sa.Column("assay", sa.Text(), nullable=False, server_default="synovium")
    op.add_column("studies", other_pins)
    op.add_column("biopsies", assay)
