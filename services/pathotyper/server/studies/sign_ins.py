"""Browsers that have been given a token, for a key or for a person. Only its hash is kept."""

import secrets
from datetime import datetime

from sqlalchemy import Connection, delete, insert

from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Forbidden
from pathotyper.server.db.tables import keys, sign_ins
from pathotyper.server.studies.keys import HOLDERS, digest, find_holder
from pathotyper.server.studies.people import Identity, claim_roles

SIGN_IN_SECONDS = 12 * 3600
"""A working day."""


def sign_in(records: Records, caller: Caller) -> str:
    """Return a token that stands for the caller's key, until it expires or the key is revoked."""
    if records.settings.oidc_issuer:
        raise Forbidden("On this server people sign in through the provider, and not with keys.")
    with records.database.writing() as connection:
        return _new_token(connection, caller.key_id, None)


def sign_in_person(
    records: Records, identity: Identity, study: str | None, replaced_sha256: str | None
) -> str | None:
    """Return a token for the person's role in that study or else in her first, if she has any.

    The sign-in that the browser had before ends.
    """
    with records.database.writing() as connection:
        if not (roles := claim_roles(connection, identity)):
            return None
        study = study if study is not None and study in roles else min(roles)
        connection.execute(delete(sign_ins).where(sign_ins.c.sha256 == replaced_sha256))
        token = _new_token(connection, roles[study], identity.authenticated_at)
        facts = {"key": roles[study], "issuer": identity.issuer, "subject": identity.subject}
        note(connection, study, identity.account, "person.signed_in", None, **facts)
        return token


def signed_in(records: Records, token: str) -> Caller | None:
    query = HOLDERS.join_from(keys, sign_ins).add_columns(sign_ins.c.authenticated_at)
    query = query.where(sign_ins.c.sha256 == digest(token), sign_ins.c.expires_at > now())
    if records.settings.oidc_issuer:
        query = query.where(keys.c.account.is_not(None))
    return find_holder(records, query)


def sign_out(records: Records, token: str) -> None:
    with records.database.writing() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.sha256 == digest(token)))


def _new_token(connection: Connection, key_id: str, authenticated_at: datetime | None) -> str:
    token = secrets.token_hex(32)
    row = {"sha256": digest(token), "key_id": key_id, "expires_at": now(SIGN_IN_SECONDS)}
    connection.execute(delete(sign_ins).where(sign_ins.c.expires_at < now()))
    connection.execute(insert(sign_ins), row | {"authenticated_at": authenticated_at})
    return token
