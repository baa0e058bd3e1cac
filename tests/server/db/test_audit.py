from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import exc, text

from pathotyper.server.db.audit import TrailBroken, note, read_trail, verify_trail
from tests.support.records import finish, submit


def append(records, number):
    with records.database.writing() as connection:
        note(connection, "trial", "ada", "counted", number=number, word="é")


def tamper(records, statement):
    """As the database's owner could."""
    with records.database.writing() as connection:
        on_table = " ON audit" if connection.dialect.name == "postgresql" else ""
        for event in ("update", "delete"):
            connection.execute(text(f"DROP TRIGGER audit_no_{event}{on_table}"))
        connection.execute(text(statement))


def test_concurrent_entries_form_one_chain(records):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: append(records, number), range(40)))
    assert verify_trail(records) == (40, list(read_trail(records))[-1].sha256)


def test_database_refuses_to_change_the_trail_or_a_version(records, admin, slide):
    submit(records, admin, slide)
    finish(records)
    statements = ["UPDATE audit SET actor = 'x'", "DELETE FROM audit"]
    statements += ["UPDATE versions SET pathotype = 'lymphoid'"]
    statements += [] if records.settings.embedded else ["TRUNCATE audit"]
    for statement in statements:
        with pytest.raises(exc.DBAPIError, match="never change"), records.writing() as transaction:
            transaction.connection.execute(text(statement))


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE audit SET actor = 'eve' WHERE number = 2", "Entry 2 .* altered"),
        ("DELETE FROM audit WHERE number = 2", "Entry 2 .* missing"),
        ("DELETE FROM audit WHERE number = 3", "cut short"),
    ],
)
def test_tampering_is_found(records, statement, finding):
    for number in range(3):
        append(records, number)
    _, anchor = verify_trail(records)
    assert verify_trail(records, anchor) == (3, anchor)
    tamper(records, statement)
    with pytest.raises(TrailBroken, match=finding):
        verify_trail(records, anchor)
