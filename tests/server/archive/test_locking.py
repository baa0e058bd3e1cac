"""The lock beneath the API: for the operator's commands, and for work that is in flight."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import insert, text

from pathotyper.errors import InputRejected
from pathotyper.server.archive import contents
from pathotyper.server.archive.locking import freeze_study, unfreeze_study
from pathotyper.server.biopsies import changes, restoring, results
from pathotyper.server.biopsies.reanalysis import reanalyse_outdated
from pathotyper.server.biopsies.results import list_results
from pathotyper.server.db import Conflict, NotFound, StudyLocked
from pathotyper.server.db.audit import note, read_trail, verify_trail
from pathotyper.server.db.biopsies import lock_biopsy
from pathotyper.server.db.tables import reanalyses
from pathotyper.server.labelling.records import models
from pathotyper.server.labelling.records.jobs import fail_job
from pathotyper.server.review.reads import Findings, record_read
from pathotyper.server.review.signing import sign_version
from pathotyper.server.studies.keys import revoke_key
from pathotyper.server.studies.studies import get_study, renew_webhook_secret, repin_study
from pathotyper.server.tasks.queues import TaskKind
from pathotyper.server.worker.failing import fail
from tests.support.records import finish, new_caller, noise_slide, submit, take
from tests.support.samples import until

MODEL = models.NewModel(name="Ours", types=("a", "b"))


@pytest.fixture
def biopsy_id(records, admin, slide):
    biopsy = submit(records, admin, slide, subject="S01", site="leeds")
    finish(records)
    return biopsy.id


def lock(records):
    return freeze_study(records, "trial", "Database lock")


def stop_the_round(records):
    fail_job(records, take(records, records.publish[-1][0]), "Too few labels.")


def test_operations_are_refused_until_the_unlock_and_both_are_audited(records, admin, biopsy_id):
    reader = new_caller(records, "reader", user="di")
    model_id = models.create_model(records, admin, MODEL)
    stop_the_round(records)
    assert lock(records)[1:] == (1, 1, 0, [])
    before = list_results(records, admin), get_study(records, "trial"), records.store.keys()
    acts = [
        lambda: changes.correct_biopsy(records, admin, biopsy_id, {"visit": "2"}, "Typo"),
        lambda: changes.reanalyse_biopsy(records, admin, biopsy_id),
        lambda: changes.delete_biopsy(records, admin, biopsy_id, "Consent withdrawn"),
        lambda: sign_version(records, admin, biopsy_id, 1),
        lambda: record_read(records, reader, biopsy_id, Findings(pathotype="diffuse")),
        lambda: reanalyse_outdated(records, admin, None, None),
        lambda: models.start_job(records, admin, model_id, TaskKind.ROUND),
        lambda: restoring.prune(records, restoring.Mismatch([biopsy_id], [], [])),
        lambda: repin_study(records, "trial", "Amendment", min_cells=7),
    ]
    records.publish.clear()
    for act in acts:
        with pytest.raises(StudyLocked, match="studies unlock"):
            act()
    after = list_results(records, admin), get_study(records, "trial"), records.store.keys()
    assert (after, records.publish) == (before, [])

    unfreeze_study(records, "trial", "Query 17")
    acts[0]()
    assert list_results(records, admin)[0]["visit"] == "2"
    entries = [(e.action, json.loads(e.details)["reason"]) for e in list(read_trail(records))[-3:]]
    assert entries == [
        ("study.locked", "Database lock"),
        ("study.unlocked", "Query 17"),
        ("biopsy.corrected", "Typo"),
    ]
    verify_trail(records)


def test_access_and_other_studies_go_on(records, admin, slide):
    lock(records)
    revoke_key(records, new_caller(records, "viewer").key_id)
    renew_webhook_secret(records, "trial")
    assert submit(records, new_caller(records, study="other"), slide).status == "queued"


def test_lock_and_unlock_need_a_reason_a_study_and_the_other_state(records, admin):
    with pytest.raises(Conflict, match="not locked"):
        unfreeze_study(records, "trial", "Query")
    with pytest.raises(NotFound, match="no study"):
        freeze_study(records, "trail", "Done")
    with pytest.raises(InputRejected, match="reason"):
        freeze_study(records, "trial", " ")
    lock(records)
    with pytest.raises(Conflict, match="has been locked"):
        lock(records)


def test_lock_waits_for_all_work_that_was_accepted(records, admin, biopsy_id):
    def refused(cause):
        with pytest.raises(Conflict, match=cause):
            lock(records)

    changes.correct_biopsy(records, admin, biopsy_id, {"subject": "S02"}, "Typo")
    refused(f"being analysed.*{biopsy_id}")
    fail(records, take(records), "The worker broke down.")
    refused(f"lack a correction: {biopsy_id}")
    changes.retry_biopsy(records, admin, biopsy_id)
    finish(records)
    with records.database.writing() as connection:
        connection.execute(insert(reanalyses), {"biopsy_id": biopsy_id, "actor": "ada"})
    refused("wait to be")
    changes.reanalyse_biopsy(records, admin, biopsy_id)
    finish(records)
    models.create_model(records, admin, MODEL)
    refused("learning")
    stop_the_round(records)
    lock(records)


@pytest.mark.parametrize("end", [finish, lambda records: fail(records, take(records), "Broke.")])
def test_lock_names_a_corrected_pixel_size_that_is_not_in_the_table(records, admin, biopsy_id, end):
    sign_version(records, admin, biopsy_id, 1)
    finish(records)
    changes.correct_biopsy(records, admin, biopsy_id, {}, "Scanned at 40x", mpp=[0.25])
    end(records)
    assert lock(records).passed_over == [biopsy_id]


def test_post_that_the_lock_overtakes_leaves_nothing(records, admin, tmp_path):
    class SlowStore:
        def within(self, prefix):
            lock(records)
            return records.store.within(prefix)

    before = records.store.keys()
    with pytest.raises(StudyLocked):
        submit(replace(records, store=SlowStore()), admin, noise_slide(tmp_path))
    assert (list_results(records, admin), records.store.keys()) == ([], before)


@pytest.mark.parametrize("records", ["postgres"], indirect=True)
def test_change_that_has_passed_the_lock_is_in_the_frozen_table(records, admin, biopsy_id):
    waiting = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    with ThreadPoolExecutor(1) as thread:
        with records.database.writing() as connection:
            connection.execute(text("UPDATE biopsies SET visit = 'late'"))
            note(connection, "trial", "ada", "biopsy.corrected", biopsy_id)
            locking = thread.submit(lock, records)
            until(lambda: connection.scalar(waiting))
        locking.result()
    assert list_results(records, admin)[0]["visit"] == "late"


@pytest.mark.parametrize("records", ["postgres"], indirect=True)
def test_change_that_has_begun_does_not_hold_up_the_lock_and_is_refused(records, biopsy_id):
    with ThreadPoolExecutor(1) as thread, records.database.writing() as connection:
        lock_biopsy(connection, biopsy_id)
        thread.submit(lock, records).result(timeout=50)
        with pytest.raises(StudyLocked):
            note(connection, "trial", "ada", "biopsy.corrected", biopsy_id)


def test_later_release_gives_the_same_table(records, admin, biopsy_id, monkeypatch):
    rows, table = list_results(records, admin), contents.study_table(records, "trial")
    lock(records)
    monkeypatch.setattr(results, "with_method", lambda row: {**row, "pathotype": "Diffuse"})
    monkeypatch.setattr(contents, "results_csv", lambda rows: b"another;form\n")
    assert [list(row.items()) for row in list_results(records, admin)] == [list(rows[0].items())]
    assert contents.study_table(records, "trial") == table
    assert list_results(records, new_caller(records, site="york")) == []
    unfreeze_study(records, "trial", "Query")
    assert list_results(records, admin)[0]["pathotype"] == "Diffuse"


def test_snapshot_does_not_see_what_changes_meanwhile(records, admin, biopsy_id):
    with records.database.snapshot() as database:
        still = replace(records, database=database)
        before = list_results(still, admin)
        changes.delete_biopsy(records, admin, biopsy_id, "Mistake")
        assert list_results(still, admin) == before != list_results(records, admin)
