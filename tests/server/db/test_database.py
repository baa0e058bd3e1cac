"""Where SQLite and PostgreSQL differ, or a server is not set as ours are."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from pathotyper.errors import DatabaseUnavailable, InputRejected
from pathotyper.server.db import open_records
from pathotyper.server.db.audit import verify_trail
from pathotyper.server.db.biopsies import get_biopsy, list_biopsies
from pathotyper.server.settings import load_settings
from pathotyper.server.studies.keys import create_key
from pathotyper.server.worker.failing import fail
from tests.support.records import submit, take

on_postgres = pytest.mark.parametrize("records", ["postgres"], indirect=True)


def set_default(records, setting):
    """It holds for the connections that are opened from now on."""
    with records.database.engine.connect() as connection:
        connection.exec_driver_sql("SET TRANSACTION READ WRITE")
        connection.exec_driver_sql(f"ALTER DATABASE {connection.engine.url.database} SET {setting}")
        connection.commit()


@on_postgres
def test_server_that_has_become_a_replica_is_an_outage_and_is_left(records, admin):
    set_default(records, "default_transaction_read_only = on")
    records.database.close()
    with pytest.raises(DatabaseUnavailable, match="read-only"):
        create_key(records, "trial", "admin")
    set_default(records, "default_transaction_read_only = off")
    with pytest.raises(DatabaseUnavailable):  # on the connection that has just been used
        create_key(records, "trial", "admin")
    create_key(records, "trial", "admin")


@pytest.mark.parametrize("records", ["postgres", "pgbouncer"], indirect=True)
def test_servers_stricter_isolation_does_not_break_the_audit_trail(records, admin):
    set_default(records, "default_transaction_isolation = 'repeatable read'")
    records.database.close()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: create_key(records, "trial", "admin"), range(20)))
    assert verify_trail(records)[0] == 22


@pytest.mark.parametrize("records", ["pgbouncer"], indirect=True)
def test_idle_transaction_has_a_time_limit_behind_a_pooler(records):
    with records.database.writing() as connection:
        assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "1min"


def test_error_that_quotes_stray_bytes_still_fails_its_biopsy(records, admin, slide):
    biopsy = submit(records, admin, slide)
    fail(records, take(records), "Bad\0 t\udcffile at 5 µm.")
    assert get_biopsy(records, admin, biopsy.id).error == "Bad tile at 5 µm."


@pytest.mark.parametrize("records", ["sqlite"], indirect=True)
def test_search_ignores_the_case_of_accented_letters(records, admin, slide):
    submit(records, admin, slide, site="Örebro")
    assert len(list_biopsies(records, admin, {}, search="örebro").items) == 1


def test_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputRejected, match=r"3\.35 is needed"):
        open_records(load_settings(tmp_path))
