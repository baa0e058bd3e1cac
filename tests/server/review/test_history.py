"""No act undoes another, and none is taken on a version that its author has not seen."""

import io

import pypdf
import pytest
import shapely

from pathotyper.analysis.steps import CONTRACTS
from pathotyper.errors import ObjectDamaged
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.changes import (
    cancel_biopsy,
    correct_biopsy,
    reanalyse_biopsy,
    retry_biopsy,
)
from pathotyper.server.biopsies.results import list_results
from pathotyper.server.biopsies.versions import list_versions
from pathotyper.server.db import Conflict, Forbidden
from pathotyper.server.review.counting import finish_count
from pathotyper.server.review.signing import overrule_version
from tests.support.desk import decisions, numbers
from tests.support.reviewed import GAP_PX

# The random orders run on both databases.
pytestmark = pytest.mark.parametrize("records", ["sqlite"], indirect=True)


def pdf_text(desk):
    return pypdf.PdfReader(io.BytesIO(desk.files().read("report.pdf"))).pages[0].extract_text()


@pytest.mark.parametrize("act", ["exclusion", "count"])
def test_correcting_a_signed_biopsy_keeps_the_later_work_on_the_list(desk, act):
    desk.sign(desk.a, 1)
    signed = desk.latest()
    if act == "exclusion":
        desk.decide(desk.b, 2, {2: "excluded"})
    else:
        desk.act(finish_count, desk.b, desk.answer(desk.b, 5).number)
    later = desk.latest()
    assert numbers(later) != numbers(signed)

    desk.act(correct_biopsy, desk.b, {"batch": "7"}, "Typo")
    latest, current = desk.latest(), desk.report()
    assert (numbers(current), numbers(latest)) == (numbers(signed), numbers(later))
    assert current["biopsy"] == latest["biopsy"] == signed["biopsy"] | {"batch": "7"}
    assert current["review"]["signature"] == signed["review"]["signature"] | {"corrected_by": "B"}
    assert latest["review"] == later["review"]
    assert [v.supersedes for v in desk.act(list_versions, desk.a)] == [None, 1, None, 2, 3]
    assert desk.needs("unsigned")


def test_signing_an_earlier_version_must_name_the_latest_and_undoes_nothing(desk):
    desk.decide(desk.b, 1, {2: "excluded"})
    desk.work()
    with pytest.raises(Conflict, match="latest version is 2"):
        desk.sign(desk.a, 1)
    with pytest.raises(Conflict, match="latest version is 2"):
        desk.decide(desk.a, 1, {2: "confirmed"})

    desk.sign(desk.a, 1, latest_version=2)
    signed = desk.latest()
    assert numbers(signed) == numbers(desk.report(1))
    assert signed["review"]["signature"]["passed_over"] == [2]
    desk.act(reanalyse_biopsy, desk.a)
    assert decisions(desk.latest()) == {2: "excluded"}


@pytest.mark.parametrize("latest_version", [None, 2])
def test_version_of_another_subject_cannot_be_signed(desk, latest_version):
    desk.act(correct_biopsy, desk.submitter, {"subject": "S99"}, "Typo")
    desk.work()
    with pytest.raises(Conflict):
        desk.sign(desk.a, 1, latest_version=latest_version)
    assert not desk.work().signed


def test_correction_cannot_be_cancelled_and_outlasts_a_failure(desk):
    desk.sign(desk.a, 1)
    desk.work()
    desk.act(correct_biopsy, desk.b, {"subject": "S82"}, "Typo")
    with pytest.raises(Conflict, match="correction"):
        desk.act(cancel_biopsy, desk.b)
    desk.break_down()
    assert desk.needs("failed")
    desk.decide(desk.a, 2, {1: "confirmed"})
    assert desk.work().subject == "S82"
    assert "S82" in pdf_text(desk)
    assert desk.report()["review"]["signature"]["corrected_by"] == "B"


def test_cancelled_count_does_not_come_back_with_another_act(desk):
    desk.act(finish_count, desk.a, desk.answer(desk.a, 5).number)
    desk.act(cancel_biopsy, desk.a)
    desk.act(correct_biopsy, desk.a, {"visit": "2"}, "Typo")
    assert numbers(desk.latest()) == numbers(desk.report(1))
    desk.decide(desk.a, 2, {1: "confirmed"})
    assert desk.latest()["plasma"] == desk.report(1)["plasma"]


@pytest.mark.parametrize("act", ["Tissue reviewed", "Signed"])
def test_only_a_reviewer_withdraws_a_reviewers_act_and_the_trail_says_so(desk, act):
    if act == "Signed":
        desk.sign(desk.a, 1)
    else:
        desk.decide(desk.a, 1, {2: "excluded"})
    with pytest.raises(Forbidden):
        desk.act(cancel_biopsy, desk.submitter)
    desk.act(cancel_biopsy, desk.b)
    assert f'"withdrawn": "{act}"' in desk.trail()[-1].details
    with pytest.raises(Forbidden):
        desk.act(retry_biopsy, desk.submitter)
    desk.act(retry_biopsy, desk.a)
    assert desk.latest()["review"]


def test_biopsy_overruled_as_not_evaluable_is_not_evaluable_anywhere(desk):
    desk.act(overrule_version, desk.a, 1, "not_evaluable", "Not synovium")
    report, (row,) = desk.latest(), list_results(desk.records, desk.a)
    assert report["evaluable"] is row["evaluable"] is desk.state.evaluable is False

    desk.act(overrule_version, desk.b, 2, "lymphoid", "It is synovium")
    assert desk.latest()["evaluable"] is desk.state.evaluable is True


def test_exclusion_that_a_cleared_region_outgrows_is_noticed_until_it_is_decided_again(desk):
    def notices(report):
        return [
            f["message"] for f in report["quality"]["findings"] if f["code"] == "lapsed_exclusion"
        ]

    desk.decide(desk.a, 1, {}, {0: shapely.box(0, 0, 300, 640).wkb})
    desk.work()
    desk.decide(desk.a, 2, {2: "excluded"}, {0: None})
    (notice,) = notices(desk.latest())
    assert notice.startswith("Fragment 2 holds tissue that a reviewer excluded")
    assert notice in desk.files().read("report.html").decode()
    desk.decide(desk.a, 3, {2: "excluded"})
    assert (decisions(desk.latest()), notices(desk.latest())) == ({2: "excluded"}, [])


def test_excluded_fragment_stays_excluded_when_it_is_found_again_as_a_crumb(desk):
    strip = shapely.box(0, 180, 120, 640)
    desk.decide(desk.a, 1, {}, {0: strip.wkb})
    desk.work()
    desk.decide(desk.a, 2, {2: "excluded"}, {0: (strip | shapely.box(0, 0, 640, 400)).wkb})
    assert decisions(desk.latest()) == {2: "excluded"}
    assert desk.files().cells().read(["y"])["y"].to_numpy().max() < GAP_PX.stop


def test_count_is_finished_only_as_it_was_seen(desk):
    seen = desk.answer(desk.a, 5)
    newer = desk.answer(desk.b, 1)
    for answers_sha256 in (None, seen.answers_sha256):
        with pytest.raises(Conflict, match="which B gave"):
            desk.act(finish_count, desk.a, seen.number, answers_sha256)
    desk.act(finish_count, desk.a, seen.number, newer.answers_sha256)
    (count,) = desk.latest()["review"]["counts"]
    assert count["result"] == newer.share.model_dump(mode="json")


def test_signing_and_correcting_go_on_under_a_release_with_other_steps(desk, monkeypatch):
    for step in (Step.DETECT, Step.REPORT):
        monkeypatch.setitem(CONTRACTS, step, CONTRACTS[step]._replace(version=999))
    with pytest.raises(Conflict, match="studies pin"):
        desk.decide(desk.a, 1, {2: "excluded"})
    desk.sign(desk.a, 1)
    desk.work()
    desk.act(correct_biopsy, desk.a, {"visit": "2"}, "Typo")
    assert numbers(desk.latest()) == numbers(desk.report(1))


def test_versions_share_the_files_that_are_the_same_and_intact(desk):
    store = desk.records.store.within(f"biopsies/{desk.id}")

    def added_by(act, *arguments):
        before = store.keys()
        act(desk.a, desk.state.latest_version, *arguments)
        desk.work()
        return {key.rpartition("/")[2]: store.size(key) for key in store.keys() - before}

    pages = {"report.json", "report.html", "report.pdf"}
    assert added_by(desk.decide, {1: "confirmed"}).keys() == pages
    signing = added_by(desk.sign)
    assert signing.keys() == pages
    assert sum(signing.values()) < 5e6
    cells = desk.files(1).read("cells.parquet")
    assert desk.files(3).read("cells.parquet") == cells

    with store.writer(desk.files().locate("cells.parquet")[1]) as stream:
        stream.write(cells[:100] + bytes(4096) + cells[4196:])
    with pytest.raises(ObjectDamaged, match="its hash"):
        desk.files().reader("cells.parquet")
    assert added_by(desk.decide, {2: "confirmed"}).keys() == pages | {"cells.parquet"}
