"""API keys. Only a key's hash is kept; 256 random bits need no slow hash."""

import hashlib
import secrets
from datetime import datetime
from typing import Any

from sqlalchemy import Select, insert, select, update

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.db.access import FRESH_SECONDS, OPERATOR, Caller, Role
from pathotyper.server.db.audit import note
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import NotFound
from pathotyper.server.db.schema import refuse_newer_database
from pathotyper.server.db.tables import keys, studies
from pathotyper.server.db.text import clean, required
from pathotyper.server.studies.studies import ensure_study, read_study

HOLDERS = select(keys, studies.c.hides_unsigned).join(studies).where(keys.c.revoked_at.is_(None))


class Key(Record):
    id: str
    """The middle part of the key, `pt_ID_SECRET`. It is no secret."""
    study: str
    role: Role
    user: str | None
    site: str | None
    created_at: datetime
    revoked_at: datetime | None


def create_key(
    records: Records, study: str, role: Role, user: str | None = None, site: str | None = None
) -> str:
    """Create a key and return it, which is the only time it is shown.

    Its study is made if it is new.
    """
    # A blank site must not quietly become a key for the whole study.
    site = None if site is None else required("site", site)
    holder = {"role": role, "user": clean("user", user), "site": site}
    if role == "reader" and holder["user"] is None:
        raise InputRejected("A read is recorded under its reader's name. Give it with --user.")
    study, key_id = ensure_study(records, study), secrets.token_hex(6)
    key = f"pt_{key_id}_{secrets.token_hex(32)}"
    with records.database.writing() as connection:
        read_study(connection, study).require_listed(site=site)
        row = {"id": key_id, "sha256": digest(key), "study": study, **holder}
        connection.execute(insert(keys), row)
        note(connection, study, OPERATOR, "key.created", key=key_id, **holder)
    return key


def authenticate(records: Records, key: str) -> Caller | None:
    """Return the key's holder, or None if it is unknown or revoked."""
    return find_holder(records, HOLDERS.where(keys.c.sha256 == digest(key)))


def find_holder(records: Records, query: Select[*tuple[Any, ...]]) -> Caller | None:
    """Return the caller whom a query on `HOLDERS` finds. A person's has `authenticated_at`."""
    with records.database.reading() as connection:
        refuse_newer_database(connection)
        if (row := connection.execute(query).first()) is None:
            return None
    signed_only = row.hides_unsigned and row.site is not None and row.role != "reader"
    # A reviewer's and an admin's work shows unsigned results at every turn.
    role: Role = "submitter" if signed_only and row.role != "viewer" else row.role
    if row.account is None:
        may_sign = records.settings.oidc_issuer is None
    else:
        may_sign = row.authenticated_at is not None and row.authenticated_at > now(-FRESH_SECONDS)
    return Caller(row.id, row.study, role, row.user, row.site, row.account, signed_only, may_sign)


def list_keys(records: Records, study: str | None = None) -> list[Key]:
    query = select(*(keys.c[name] for name in Key.model_fields)).order_by(keys.c.created_at)
    query = query.where(keys.c.account.is_(None))
    if study is not None:
        query = query.where(keys.c.study == study)
    with records.database.reading() as connection:
        return [Key(**row._asdict()) for row in connection.execute(query)]


def revoke_key(records: Records, key_or_id: str) -> None:
    """Revoke a key, given whole or by its id. The next request with it is refused."""
    key_id = key_or_id.removeprefix("pt_").partition("_")[0]
    with records.database.writing() as connection:
        row = connection.execute(select(keys).where(keys.c.id == key_id).with_for_update()).first()
        if row is None:
            raise NotFound("There is no such key. `pathotyper keys list` shows their ids.")
        if row.revoked_at is None:
            connection.execute(update(keys).where(keys.c.id == key_id).values(revoked_at=now()))
            note(connection, row.study, OPERATOR, "key.revoked", key=key_id)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
