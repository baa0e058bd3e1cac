"""What the services remember, and every operation on it. All SQL is here.

An operation takes the `Records` and, if a key asks for it, the `Caller`. It is one transaction,
checks the caller's role, sees only the caller's study and site, and writes its own audit entry.
Beside its `refusals`, it may raise `DatabaseUnavailable` or `StoreUnavailable`.
"""

from pathotyper.records.access import OPERATOR, Caller, Role
from pathotyper.records.context import Records, open_records
from pathotyper.records.refusals import Conflict, Forbidden, KeyReused, NotFound

__all__ = [
    "OPERATOR",
    "Caller",
    "Conflict",
    "Forbidden",
    "KeyReused",
    "NotFound",
    "Records",
    "Role",
    "open_records",
]
