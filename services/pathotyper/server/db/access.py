"""Who is asking, and what they may see."""

from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import ColumnElement, Table, and_

from pathotyper.server.db.refusals import Forbidden

Role = Literal["reader", "viewer", "submitter", "reviewer", "admin"]
"""A reader sees bare slides and no result. A viewer reads results and changes nothing.

From the viewer on, each may do all that the earlier may.
"""

OPERATOR = "operator"
"""In the audit trail: someone at the command line."""
SYSTEM = "system"
"""In the audit trail: a worker."""


@dataclass(frozen=True)
class Caller:
    """The holder of a valid key."""

    key_id: str
    study: str
    role: Role
    user: str | None
    site: str | None
    """The only site that the key sees, or None for the whole study."""

    @property
    def actor(self) -> str:
        return f"{self.user} (key {self.key_id})" if self.user else f"key {self.key_id}"

    @property
    def name(self) -> str:
        """Return the name for labels and counts, which a key without a user may also give."""
        return self.user or self.actor

    def require(self, role: Role) -> None:
        if get_args(Role).index(self.role) < get_args(Role).index(role):
            raise Forbidden(f"This needs a key with the role {role}.")

    def reviewer(self) -> str:
        """Return the name under which the caller signs, or raise `Forbidden`."""
        self.require("reviewer")
        return self._named_user()

    def reader(self) -> str:
        """Return the name under which the caller reads blind, or raise `Forbidden`."""
        if self.role != "reader":
            raise Forbidden(
                "This key can see results, so a blind read needs another, with the role reader."
            )
        return self._named_user()

    def _named_user(self) -> str:
        if self.user is None:
            raise Forbidden("This needs a key that names its user. Make one with --user.")
        return self.user

    def own_site(self, wanted: str | None) -> str | None:
        """Return the site to record when the caller names `wanted`."""
        if self.site is not None and wanted not in (None, self.site):
            raise Forbidden(f"This key is for the site {self.site} only.")
        return self.site or wanted

    def sees(self, table: Table) -> ColumnElement[bool]:
        """Return the SQL condition for the rows that the caller may see, by `study` and `site`."""
        in_study = table.c.study == self.study
        return in_study if self.site is None else and_(in_study, table.c.site == self.site)
