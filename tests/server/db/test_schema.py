import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from pathotyper.errors import DatabaseUnavailable, NewerDatabase
from pathotyper.server.db import schema
from pathotyper.server.db.schema import check_schema, migrate
from pathotyper.server.db.tables import metadata
from pathotyper.server.labelling.records import tables as teaching_tables
from pathotyper.server.studies.keys import authenticate
from pathotyper.server.tasks.leases import claim

on_postgres = pytest.mark.parametrize("records", ["postgres"], indirect=True)

OTHER_DECLARATIONS = (teaching_tables,)
"""Importing it adds its tables to the metadata."""


def test_migrations_give_the_declared_tables_and_can_be_repeated(records):
    migrate(records)
    check_schema(records)
    with records.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_database_of_a_later_release_is_left_alone(records):
    with records.database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for act in (check_schema, migrate, lambda r: authenticate(r, "key"), lambda r: claim(r, 1, "")):
        with pytest.raises(NewerDatabase, match="later release"):
            act(records)


@on_postgres
def test_repeated_query_leaves_nothing_prepared_in_a_session_that_a_pooler_may_share(records):
    with records.database.reading() as connection:
        counts = [
            connection.scalar(text("SELECT count(*) FROM pg_prepared_statements")) for _ in range(9)
        ]
    assert counts == [0] * 9


@on_postgres
def test_migration_gives_up_on_a_table_that_another_holds(records, monkeypatch):
    monkeypatch.setattr(schema, "_LOCK_TIMEOUT", "50ms")
    with records.database.writing() as holder:
        holder.execute(text("LOCK TABLE alembic_version"))
        with pytest.raises(DatabaseUnavailable, match=r"such as a backup.*Try again"):
            migrate(records)
