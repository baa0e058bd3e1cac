"""Who is asking, and what they may see."""

from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import ColumnElement, Table, and_, true

from pathotyper.server.db.refusals import Forbidden, StaleSignIn

Role = Literal["reader", "viewer", "submitter", "reviewer", "admin"]
"""A reader sees bare slides and no result. A viewer reads results and changes nothing.

From the viewer on, each may do all that the earlier may.
"""

OPERATOR = "operator"
"""In the audit trail: someone at the command line."""
SYSTEM = "system"
"""In the audit trail: a worker."""
FRESH_SECONDS = 300
"""How long after proving who she is a person may sign."""


@dataclass(frozen=True)
class Caller:
    """The holder of a valid key, or a person in one of her studies."""

    key_id: str
    study: str
    role: Role
    user: str | None
    site: str | None
    """The only site that the key sees, or None for the whole study."""
    account: str | None = None
    """A person's name at the sign-in provider."""
    signed_only: bool = False
    """Whether unsigned results are hidden from the caller, who is then a submitter at most."""
    may_sign: bool = True
    """Where there is a provider, only a person who has just signed in may."""

    @property
    def actor(self) -> str:
        if self.account:
            return f"{self.user} ({self.account})"
        return f"{self.user} (key {self.key_id})" if self.user else f"key {self.key_id}"

    @property
    def name(self) -> str:
        """Return the name for labels and counts, which a key without a user may also give."""
        return self.user or self.actor

    def require(self, role: Role) -> None:
        if get_args(Role).index(self.role) < get_args(Role).index(role):
            hidden = " As the study hides unsigned results, a site has submitter at most."
            raise Forbidden(f"This needs a key with the role {role}.{hidden * self.signed_only}")

    def reviewer(self) -> str:
        """Return the name under which the caller signs, or raise `Forbidden`."""
        self.require("reviewer")
        if not self.may_sign and self.account:
            raise StaleSignIn("Nothing was signed. To sign, first confirm who you are.")
        if not self.may_sign:
            raise Forbidden("On this server a key cannot sign. Sign in to the workbench.")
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

    def sees_result(self, biopsies: Table) -> ColumnElement[bool]:
        """Return the SQL condition for the biopsies whose current result the caller may see."""
        return biopsies.c.signed.is_(True) if self.signed_only else true()

    def sees_callback(self, callback_site: str | None) -> bool:
        """Return whether the caller may know of a callback that was given by that site's key.

        Its address may hold a token. None stands for a key of the whole study.
        """
        return self.role != "viewer" and self.site in (None, callback_site)

    def sees(self, table: Table) -> ColumnElement[bool]:
        """Return the SQL condition for the rows that the caller may see, by `study` and `site`."""
        in_study = table.c.study == self.study
        return in_study if self.site is None else and_(in_study, table.c.site == self.site)
