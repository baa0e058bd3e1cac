"""Why a biopsy needs a look, and whether a search finds it, as conditions in SQL."""

from typing import Literal

from sqlalchemy import ColumnElement, and_, or_

from pathotyper.analysis import Biopsy
from pathotyper.server.db.access import Caller
from pathotyper.server.db.tables import IN_USE, biopsies

Need = Literal[
    "any", "indeterminate", "not_evaluable", "failed", "cancelled", "unsigned", "unconfirmed"
]

_NEEDS: dict[Need, ColumnElement[bool]] = {
    "indeterminate": biopsies.c.pathotype == "indeterminate",
    "not_evaluable": and_(~biopsies.c.evaluable, ~biopsies.c.signed),
    "failed": biopsies.c.status == "failed",
    # Once there is a report, to cancel only withdraws an act.
    "cancelled": and_(biopsies.c.status == "cancelled", biopsies.c.version.is_(None)),
    "unsigned": or_(~biopsies.c.signed, biopsies.c.latest_version > biopsies.c.version),
    # Tissue that could not be evaluated may have no fragment to confirm.
    "unconfirmed": and_(~biopsies.c.synovium_confirmed, biopsies.c.evaluable),
}
"""Until there is a report its columns are null, which meets no condition."""


def needs_condition(need: Need, caller: Caller) -> ColumnElement[bool]:
    if need not in ("any", "failed", "cancelled", "unsigned"):  # these tell nothing of a result
        return and_(IN_USE, _NEEDS[need], caller.sees_result(biopsies))
    return and_(IN_USE, or_(*_NEEDS.values()) if need == "any" else _NEEDS[need])


def search_condition(text: str) -> ColumnElement[bool]:
    """Return the condition that each word is part of some field, or begins the id.

    A number among other words must be whole, or "week 1" would find week 0 of the subject S01.
    """
    words, fields = text.split(), [biopsies.c[name] for name in Biopsy.model_fields]

    def found(word: str) -> ColumnElement[bool]:
        if len(words) > 1 and word.isdecimal():
            return or_(*(field.regexp_match(f"(^|[^0-9]){word}($|[^0-9])") for field in fields))
        within = (field.icontains(word, autoescape=True) for field in fields)
        return or_(biopsies.c.id.startswith(word, autoescape=True), *within)

    return and_(*map(found, words))
