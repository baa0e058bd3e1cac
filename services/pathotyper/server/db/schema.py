"""Bringing the database's tables up to this release."""

import functools
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, column, inspect, select, table

from pathotyper.errors import DatabaseUnavailable, NewerDatabase
from pathotyper.server.db.context import Records
from pathotyper.server.db.database import hold_lock

_SCRIPTS = Path(__file__).with_name("migrations")
_LOCK_TIMEOUT = "5s"
_VERSION = table("alembic_version", column("version_num"))


def migrate(records: Records) -> None:
    """Make or upgrade the tables, in one transaction. Several processes may try at once."""
    if records.settings.embedded:
        records.settings.make_data_folder()
    with records.database.writing() as connection:
        hold_lock(connection, "migration")
        if connection.dialect.name == "postgresql":
            # Every read would queue behind a change that waits for a backup's lock.
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}'")
        _refuse_unknown(_revision(connection))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
        command.upgrade(config, "head")


def check_schema(records: Records) -> None:
    """Raise `DatabaseUnavailable` unless the database answers and has this release's tables."""
    with records.database.reading() as connection:
        _refuse_unknown(revision := _revision(connection))
        if revision != _revisions()[0]:
            raise DatabaseUnavailable(
                "The database does not have this release's tables. Run `pathotyper migrate`."
            )


def refuse_newer_database(connection: Connection) -> None:
    """Stop a process that was left running through an upgrade, before it reads or writes."""
    _refuse_unknown(connection.scalar(select(_VERSION.c.version_num)))


def _refuse_unknown(revision: str | None) -> None:
    if revision not in (None, *_revisions()):
        raise NewerDatabase("A later release made this database. Upgrade Pathotyper.")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_VERSION.name):
        return None
    revision: str | None = connection.scalar(select(_VERSION.c.version_num))
    return revision


@functools.cache
def _revisions() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()]
