from types import SimpleNamespace

import pytest
from sqlalchemy import insert

from pathotyper.errors import InputRejected
from pathotyper.server.biopsies import changes, versions
from pathotyper.server.biopsies.deliveries import list_deliveries
from pathotyper.server.db import Conflict, Forbidden, NotFound, columns
from pathotyper.server.db.audit import read_trail
from pathotyper.server.db.biopsies import get_biopsy, list_biopsies
from pathotyper.server.db.columns import now
from pathotyper.server.db.tables import biopsies
from pathotyper.server.review.signing import sign_version
from pathotyper.server.studies.studies import repin_study
from pathotyper.server.tasks.leases import LeaseLost, renew
from tests.support.records import finish, new_caller, submit, take, tuned


def test_pages_list_each_match_once_even_with_equal_times(records, admin):
    row = {"study": "trial", "status": "queued", "created_at": now()}
    rows = [row | {"id": f"{n:02}", "visit": "ab"[n % 2]} for n in range(25)]
    with records.database.writing() as connection:
        connection.execute(insert(biopsies), rows)
    pages = [list_biopsies(records, admin, {"visit": "a"}, limit=5)]
    while cursor := pages[-1].next_cursor:
        pages.append(list_biopsies(records, admin, {"visit": "a"}, limit=5, cursor=cursor))
    assert [b.id for page in pages for b in page.items] == [f"{n:02}" for n in range(24, -1, -2)]
    with pytest.raises(InputRejected, match="cursor"):
        list_biopsies(records, admin, {}, cursor="é")


@pytest.mark.parametrize("holder", [{"study": "other"}, {"site": "york"}])
def test_biopsy_out_of_sight_does_not_exist(records, admin, slide, holder):
    biopsy = submit(records, admin, slide, site="leeds")
    finish(records)
    stranger = new_caller(records, user="eve", **holder)
    assert not list_biopsies(records, stranger, {"site": "leeds"}).items
    for operation, *arguments in [
        (get_biopsy,),
        (list_deliveries,),
        (versions.list_versions,),
        (versions.open_version,),
        (sign_version, 1),
        (changes.cancel_biopsy,),
        (changes.retry_biopsy,),
        (changes.reanalyse_biopsy,),
        (changes.correct_biopsy, {"visit": "2"}, "Typo"),
        (changes.delete_biopsy,),
    ]:
        with pytest.raises(NotFound):
            operation(records, stranger, biopsy.id, *arguments)


def test_roles_limit_reanalysis_and_deletion(records, admin, slide):
    biopsy = submit(records, admin, slide)
    with pytest.raises(Forbidden):
        changes.reanalyse_biopsy(records, new_caller(records, "submitter"), biopsy.id)
    with pytest.raises(Forbidden):
        changes.delete_biopsy(records, new_caller(records, "reviewer"), biopsy.id)


def test_cancel_voids_the_lease_and_retry_keeps_the_pin(records, admin, slide):
    biopsy, lease = submit(records, admin, slide), take(records)
    with pytest.raises(Conflict):
        changes.retry_biopsy(records, admin, biopsy.id)
    assert changes.cancel_biopsy(records, admin, biopsy.id).status == "cancelled"
    with pytest.raises(LeaseLost):
        renew(records, lease)
    repin_study(records, "trial", "Amendment", threshold_percent=2.0)
    changes.retry_biopsy(records, admin, biopsy.id)
    analysis = finish(records).analysis
    assert (analysis.version, analysis.settings.threshold_percent) == (1, None)


def test_reanalysis_supersedes_a_report_unless_it_is_signed(records, admin, slide):
    biopsy = submit(records, admin, slide)
    finish(records, "diffuse")
    changes.reanalyse_biopsy(records, admin, biopsy.id)
    finish(records, "lymphoid")
    assert get_biopsy(records, admin, biopsy.id).version == 2
    sign_version(records, admin, biopsy.id, 2)
    finish(records, "lymphoid")
    changes.reanalyse_biopsy(records, admin, biopsy.id)
    finish(records, "indeterminate")
    state = get_biopsy(records, admin, biopsy.id)
    assert (state.version, state.latest_version, state.pathotype) == (3, 4, "lymphoid")
    listed = versions.list_versions(records, admin, biopsy.id)
    assert [v.supersedes for v in listed] == [None, 1, 2, None]
    assert [v.signed_by for v in listed] == [None, None, "ada", None]


def test_signature_goes_on_the_version_named_when_clocks_differ(records, admin, slide, monkeypatch):
    ahead = now(60)
    with monkeypatch.context() as fast:
        fast.setattr(columns, "datetime", SimpleNamespace(now=lambda zone: ahead))
        biopsy = submit(records, admin, slide)
    finish(records)
    repin_study(records, "trial", "Amendment", threshold_percent=2.0)
    changes.reanalyse_biopsy(records, admin, biopsy.id)
    finish(records)
    sign_version(records, admin, biopsy.id, 2)
    assert finish(records).analysis.settings.threshold_percent == 2.0


@pytest.mark.parametrize(("posted_by", "kept"), [("leeds", False), (None, True)])
def test_callback_of_a_site_does_not_follow_a_biopsy_to_another(
    records, admin, slide, posted_by, kept
):
    records, url = tuned(records, webhook_hosts={"127.0.0.1"}), "http://127.0.0.1/hook?token=1"
    poster = new_caller(records, site=posted_by)
    biopsy = submit(records, poster, slide, site="leeds", callback_url=url)
    assert biopsy.callback_url == url
    changes.correct_biopsy(records, admin, biopsy.id, {"site": "york"}, "Typo")
    finish(records)
    assert get_biopsy(records, admin, biopsy.id).callback_url == (url if kept else None)
    assert len(list_deliveries(records, admin, biopsy.id)) == kept
    assert get_biopsy(records, new_caller(records, site="york"), biopsy.id).callback_url is None


@pytest.mark.parametrize("reported", [False, True])
def test_correction_reaches_the_next_version_under_the_old_pin(records, admin, slide, reported):
    biopsy = submit(records, admin, slide, subject="0O1", visit="1")
    if reported:
        finish(records)
    repin_study(records, "trial", "Amendment", threshold_percent=2.0)
    changes.correct_biopsy(records, admin, biopsy.id, {"subject": "001"}, "Letter for digit")
    entry = list(read_trail(records))[-1]
    assert all(text in entry.details for text in ("0O1", "001", "Letter for digit"))
    analysis = finish(records).analysis
    assert (analysis.biopsy.subject, analysis.biopsy.visit) == ("001", "1")
    assert (analysis.version, analysis.settings.threshold_percent) == (1 + reported, None)


def test_correction_needs_a_reason_and_cannot_share_a_slide_or_leave_the_site(records, slide):
    leeds = new_caller(records, site="leeds")
    submit(records, leeds, slide, subject="a")
    biopsy = submit(records, leeds, slide, subject="a")
    for change, reason, refusal in [
        ({"visit": "2"}, " ", InputRejected),
        ({"subject": "b"}, "Typo", Conflict),
        ({"site": "york"}, "Typo", Forbidden),
    ]:
        with pytest.raises(refusal):
            changes.correct_biopsy(records, leeds, biopsy.id, change, reason)
    assert get_biopsy(records, leeds, biopsy.id).fields == biopsy.fields
