from dataclasses import replace

from sqlalchemy import select

from pathotyper.server.db.database import Database
from pathotyper.server.studies import sign_ins


def test_sign_in_is_known_to_another_replica(records, admin):
    replica = replace(records, database=Database(records.database.engine.url))
    assert sign_ins.signed_in(replica, sign_ins.sign_in(records, admin)) == admin
    replica.database.close()


def test_expired_sign_in_is_refused_and_cleared_and_no_token_is_kept(records, admin, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sign_ins, "SIGN_IN_SECONDS", -1)
        expired = sign_ins.sign_in(records, admin)
    assert sign_ins.signed_in(records, expired) is None
    token = sign_ins.sign_in(records, admin)
    with records.database.reading() as connection:
        (row,) = connection.execute(select(sign_ins.sign_ins))
    assert token not in row
