"""People, who sign in through the provider, and their role in each study.

A role is a row of `keys` that names an account, and whose secret nobody was given.
"""

import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, insert, or_, select, update

from pathotyper.core.schema import Record
from pathotyper.server.db.access import OPERATOR, Role
from pathotyper.server.db.audit import note
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import keys
from pathotyper.server.db.text import required
from pathotyper.server.studies.studies import ensure_study, lock_study, read_study

_CURRENT = and_(keys.c.account.is_not(None), keys.c.revoked_at.is_(None))


class Person(Record):
    account: str
    study: str
    role: Role
    user: str
    site: str | None
    created_at: datetime


class Identity(NamedTuple):
    """Whom the provider vouches for."""

    issuer: str
    subject: str
    account: str
    authenticated_at: datetime | None
    """When the person last proved it to the provider, if it says so."""


def add_person(
    records: Records, account: str, study: str, role: Role, user: str, site: str | None = None
) -> None:
    """Give an account a role in a study, in place of any that it has there. A new study is made."""
    account, user = _folded(required("sign-in account", account)), required("name", user)
    site = None if site is None else required("site", site)
    holder = {"account": account, "role": role, "user": user, "site": site}
    study = ensure_study(records, study)
    with records.database.writing() as connection:
        lock_study(connection, study)
        read_study(connection, study).require_listed(site=site)
        namesakes = select(keys.c.account).filter_by(study=study, user=user).where(_CURRENT)
        if other := connection.scalar(namesakes.where(keys.c.account != account)):
            raise Conflict(f"{other} signs and reads as {user} in this study. Give another name.")
        _end_role(connection, account, study)
        row = {"id": secrets.token_hex(6), "sha256": secrets.token_hex(32), "study": study}
        connection.execute(insert(keys), row | holder)
        note(connection, study, OPERATOR, "person.added", key=row["id"], **holder)


def remove_person(records: Records, account: str, study: str | None = None) -> None:
    """End an account's role in a study, or in all. Its next request there is refused."""
    with records.database.writing() as connection:
        if not _end_role(connection, _folded(required("sign-in account", account)), study):
            raise NotFound("That account has no such role. `pathotyper people list` shows them.")


def list_people(records: Records, study: str | None = None) -> list[Person]:
    query = select(*(keys.c[name] for name in Person.model_fields)).where(_CURRENT)
    query = query if study is None else query.where(keys.c.study == study)
    with records.database.reading() as connection:
        rows = connection.execute(query.order_by(keys.c.account, keys.c.study))
        return [Person(**row._asdict()) for row in rows]


def claim_roles(connection: Connection, identity: Identity) -> dict[str, str]:
    """Return the id of the person's role in each study, and tie those roles to the person.

    An address may pass to someone else, but a provider never gives a subject twice.
    """
    own = f"{identity.issuer} {identity.subject}"
    tied = keys.c.identity
    free = or_(tied.is_(None), ~tied.startswith(f"{identity.issuer} ", autoescape=True))
    claim = update(keys).where(_of(_folded(identity.account)), or_(free, tied == own))
    return dict(
        connection.execute(claim.values(identity=own).returning(keys.c.study, keys.c.id)).all()
    )


def studies_of(records: Records, account: str) -> list[str]:
    query = select(keys.c.study).where(_of(account)).order_by(keys.c.study)
    with records.database.reading() as connection:
        return list(connection.scalars(query))


def _end_role(connection: Connection, account: str, study: str | None) -> bool:
    ending = update(keys).where(_of(account)).values(revoked_at=now())
    ending = ending if study is None else ending.where(keys.c.study == study)
    ended = connection.execute(ending.returning(keys.c.id, keys.c.study)).all()
    for row in ended:
        note(connection, row.study, OPERATOR, "person.removed", key=row.id, account=account)
    return bool(ended)


def _of(account: str) -> ColumnElement[bool]:
    return and_(_CURRENT, keys.c.account == account)


def _folded(account: str) -> str:
    """Lower the ASCII letters alone, since other letters can fold into those of another name."""
    return account.encode().lower().decode()
