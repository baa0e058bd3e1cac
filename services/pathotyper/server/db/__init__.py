"""The database, and what every operation on it shares: callers, refusals and the audit trail.

An operation takes the `Records` and, if a key asks for it, the `Caller`. It is one transaction,
checks the caller's role, sees only the caller's study and site, and writes its own audit entry.
Beside its `refusals`, it may raise `DatabaseUnavailable` or `StoreUnavailable`.
"""

from pathotyper.server.db.access import OPERATOR, Caller, Role
from pathotyper.server.db.context import Records, open_records
from pathotyper.server.db.refusals import Conflict, Forbidden, KeyReused, NotFound, StudyLocked

__all__ = [
    "OPERATOR",
    "Caller",
    "Conflict",
    "Forbidden",
    "KeyReused",
    "NotFound",
    "Records",
    "Role",
    "StudyLocked",
    "open_records",
]
