"""API keys. Only a key's hash is kept; 256 random bits need no slow hash."""

import hashlib
import secrets
from datetime import datetime

from sqlalchemy import ColumnElement, insert, select, update

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.db.access import OPERATOR, Caller, Role
from pathotyper.server.db.audit import note
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import NotFound
from pathotyper.server.db.schema import refuse_newer_database
from pathotyper.server.db.tables import keys
from pathotyper.server.db.text import clean, required
from pathotyper.server.studies.studies import ensure_study, read_study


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
    return holder_where(records, keys.c.sha256 == digest(key))


def holder_where(records: Records, which: ColumnElement[bool]) -> Caller | None:
    query = select(keys).where(which, keys.c.revoked_at.is_(None))
    with records.database.reading() as connection:
        refuse_newer_database(connection)
        row = connection.execute(query).first()
    return None if row is None else Caller(row.id, row.study, row.role, row.user, row.site)


def list_keys(records: Records, study: str | None = None) -> list[Key]:
    query = select(*(keys.c[name] for name in Key.model_fields)).order_by(keys.c.created_at)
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
