"""Browsers that have been given a token in exchange for a key. Only its hash is kept."""

import secrets

from sqlalchemy import delete, insert, select

from pathotyper.server.db.access import Caller
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import keys, sign_ins
from pathotyper.server.studies.keys import digest, holder_where

SIGN_IN_SECONDS = 12 * 3600
"""A working day."""


def sign_in(records: Records, caller: Caller) -> str:
    """Return a token that stands for the caller's key, until it expires or the key is revoked."""
    token = secrets.token_hex(32)
    row = {"sha256": digest(token), "key_id": caller.key_id, "expires_at": now(SIGN_IN_SECONDS)}
    with records.database.writing() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.expires_at < now()))
        connection.execute(insert(sign_ins), row)
    return token


def signed_in(records: Records, token: str) -> Caller | None:
    current = sign_ins.c.sha256 == digest(token), sign_ins.c.expires_at > now()
    return holder_where(records, keys.c.id.in_(select(sign_ins.c.key_id).where(*current)))


def sign_out(records: Records, token: str) -> None:
    with records.database.writing() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.sha256 == digest(token)))
