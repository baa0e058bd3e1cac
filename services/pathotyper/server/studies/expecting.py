"""The sites and visits that a study expects. This is the operator's, so it takes no key."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, func, select, update

from pathotyper.errors import InputRejected
from pathotyper.server.db.access import OPERATOR
from pathotyper.server.db.audit import note
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import IN_USE, biopsies, keys, studies
from pathotyper.server.db.text import required
from pathotyper.server.studies.studies import Study, lock_study, read_study

_MOST = 1000


def expect_in_study(records: Records, name: str, lists: Mapping[str, Sequence[str]]) -> Study:
    """Replace the study's `sites`, `visits` or both. An empty list allows any."""
    new = {kind: _distinct(kind.removesuffix("s"), given) for kind, given in lists.items()}
    with records.database.writing() as connection:
        lock_study(connection, name)
        study = read_study(connection, name)
        if changed := {kind: new[kind] for kind in new if new[kind] != getattr(study, kind)}:
            connection.execute(update(studies).filter_by(name=name).values(changed))
            note(connection, name, OPERATOR, "study.expected", None, **changed)
        return read_study(connection, name)


def unlisted(records: Records, study: Study) -> list[str]:
    """Return a sentence for each site or visit that is in use although the lists leave it out."""
    with records.database.reading() as connection:
        return [
            *_unlisted_in_biopsies(connection, study.name, "site", study.sites),
            *_unlisted_in_biopsies(connection, study.name, "visit", study.visits),
            *(_unlisted_in_keys(connection, study) if study.sites else ()),
        ]


def _unlisted_in_biopsies(
    connection: Connection, study: str, field: str, listed: Sequence[str]
) -> list[str]:
    column = biopsies.c[field]
    query = select(column, func.count()).where(biopsies.c.study == study, IN_USE)
    found = connection.execute(query.where(column.not_in(listed)).group_by(column).order_by(column))
    return [
        f"The {field} {value!r} is not listed, and {count:,} "
        f"{'biopsy has' if count == 1 else 'biopsies have'} it. List it, or correct them."
        for value, count in (found if listed else ())
    ]


def _unlisted_in_keys(connection: Connection, study: Study) -> list[str]:
    query = select(keys.c.site).distinct().filter_by(study=study.name, revoked_at=None)
    sites = connection.scalars(query.where(keys.c.site.not_in(study.sites)).order_by(keys.c.site))
    return [f"The site {site!r} is not listed, so its keys can post nothing." for site in sites]


def _distinct(what: str, given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(required(what, each) for each in given))
    if len({name.casefold() for name in names}) < len(names):
        raise InputRejected(f"Two {what}s differ only in letter case. List each once.")
    if len(names) > _MOST:
        raise InputRejected(f"A study may list {_MOST:,} {what}s at most.")
    return names
