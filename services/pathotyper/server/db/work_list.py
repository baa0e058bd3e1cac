"""Why a biopsy needs a look, as conditions in SQL."""

from typing import Literal

from sqlalchemy import ColumnElement, and_, or_

from pathotyper.server.db.tables import IN_USE, biopsies

Need = Literal["any", "indeterminate", "not_evaluable", "failed", "unsigned", "unconfirmed"]

_NEEDS: dict[Need, ColumnElement[bool]] = {
    "indeterminate": biopsies.c.pathotype == "indeterminate",
    "not_evaluable": and_(~biopsies.c.evaluable, ~biopsies.c.signed),
    "failed": biopsies.c.status == "failed",
    "unsigned": or_(~biopsies.c.signed, biopsies.c.latest_version > biopsies.c.version),
    # Tissue that could not be evaluated may have no fragment to confirm.
    "unconfirmed": and_(~biopsies.c.synovium_confirmed, biopsies.c.evaluable),
}
"""Until there is a report its columns are null, which meets no condition."""


def needs_condition(need: Need) -> ColumnElement[bool]:
    return and_(IN_USE, or_(*_NEEDS.values()) if need == "any" else _NEEDS[need])
