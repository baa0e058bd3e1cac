import time

from sqlalchemy import func, insert, select

from pathotyper.analysis.steps import CONTRACTS
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.changes import delete_biopsy
from pathotyper.server.biopsies.reanalysis import list_outdated, reanalyse_outdated
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.db.tables import analyses, biopsies, slides, tasks, versions
from pathotyper.server.review.signing import sign_version
from pathotyper.server.studies.studies import repin_study
from pathotyper.server.worker.sweeping import sweep
from tests.support.records import finish, noise_slide, submit, tuned


def reported(records, admin, folder, count):
    ids = []
    for seed in range(count):
        ids.append(submit(records, admin, noise_slide(folder, seed)).id)
        finish(records)
    return ids


def test_job_goes_on_by_itself_past_a_busy_and_a_deleted_biopsy(records, admin, tmp_path):
    records = tuned(records, analyses_at_once=1)
    busy, *others, deleted = reported(records, admin, tmp_path, 5)
    repin_study(records, "trial", "Other blocks", block_px=256)
    sign_version(records, admin, busy, 1)
    assert [each.under_way for each in reanalyse_outdated(records, admin, None, "New")] == [
        True
    ] * 5
    assert get_biopsy(records, admin, others[-1]).status == "succeeded"
    delete_biopsy(records, admin, deleted)
    for _ in range(5):
        finish(records)
        sweep(records)
    assert list_outdated(records, admin, None) == []
    states = [get_biopsy(records, admin, each) for each in (busy, *others)]
    assert [(s.version, s.latest_version) for s in states] == [(2, 3), (2, 2), (2, 2), (2, 2)]


def test_refusal_is_shown_and_asking_again_takes_it_up(records, admin, tmp_path, monkeypatch):
    reported(records, admin, tmp_path, 2)
    repin_study(records, "trial", "Amendment", threshold_percent=2.0)
    monkeypatch.setitem(CONTRACTS, Step.DETECT, CONTRACTS[Step.DETECT]._replace(version=999))
    refused = reanalyse_outdated(records, admin, None, None)
    assert [(each.under_way, "studies pin" in each.error) for each in refused] == [
        (False, True)
    ] * 2
    repin_study(records, "trial", "Accept the release")
    again = reanalyse_outdated(records, admin, None, None)
    assert [(each.under_way, each.error) for each in again] == [(True, None)] * 2


def test_five_thousand_biopsies_are_put_in_line_within_a_request(records, admin, tmp_path):
    reported(records, admin, tmp_path, 1)
    with records.database.writing() as connection:
        for table in (biopsies, slides, analyses, versions):
            row = connection.execute(select(table)).one()._asdict()
            ids = {"id", "biopsy_id"} & row.keys()
            copies = [row | dict.fromkeys(ids, f"{n:032x}") for n in range(4999)]
            connection.execute(insert(table), copies)
    repin_study(records, "trial", "Other blocks", block_px=256)
    started = time.monotonic()
    assert sum(each.under_way for each in reanalyse_outdated(records, admin, None, None)) == 5000
    assert time.monotonic() - started < 30
    with records.database.reading() as connection:
        begun = connection.scalar(select(func.count()).where(tasks.c.kind == "plan"))
    assert begun == records.settings.analyses_at_once
