"""What two people do to one study, on the embedded server and on the real ones."""

import pytest
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from tests.support.calls import User
from tests.support.legibility import illegible
from tests.support.reviewed import Reviewed


def test_signature_is_refused_for_another_person_and_on_an_overtaken_version(any_tabs, deployment):
    biopsy = Reviewed(deployment)
    page = any_tabs.open(biopsy.user.key, f"/biopsies/{biopsy.id}/sign")
    sign = page.get_by_role("button", name="as Reviewer A")
    expect(sign).to_be_visible()

    def sign_in_from_another_tab(user):
        assert page.request.post("/v1/sign-in", headers={"Authorization": f"Bearer {user.key}"}).ok

    sign_in_from_another_tab(biopsy.user.colleague("reviewer", user="Reviewer B"))
    sign.click()
    expect(page.get_by_text("has since signed in as Reviewer B")).to_be_visible()
    any_tabs.expect_refusal(403)

    sign_in_from_another_tab(biopsy.user)
    biopsy.decide(excluded=[2])
    sign.press("Enter")
    expect(page.get_by_text("A colleague has made version 2")).to_be_visible()
    expect(page.get_by_text("Version 2", exact=True)).to_be_visible()
    any_tabs.expect_refusal(409)
    assert not biopsy.user.get(biopsy.path)["signed"]


def test_admin_sees_two_readers_reads_their_agreement_and_the_trail(any_tabs, deployment):
    admin = User(deployment, user="Admin A")
    paths = [admin.accepted(subject=f"S{n}") for n in range(4)]
    scores = {"Reader A": [0, 1, 1, 3], "Reader B": [0, 1, 2, 0]}
    for name, own in scores.items():
        reader = admin.colleague("reader", user=name)
        for path, score in zip(paths, own, strict=True):
            read = {"pathotype": "diffuse" if score else "not_evaluable", "krenn_lining": score}
            assert reader.call("POST", f"{path}/read", json=read).status == 200
    assert {admin.ended(path)["pathotype"] for path in paths} == {"not_evaluable"}

    page = any_tabs.open(admin.key)
    page.get_by_role("link", name="Blind reads").click()
    expect(page.get_by_role("table", name="Reads").locator("tbody tr")).to_have_count(8)
    pairs = page.get_by_role("table", name="Agreement").locator("tbody tr")
    expect(pairs.last.locator("td")).to_have_text(["Reader B and The model", "4", "50%", "0.00"])
    page.get_by_label("Finding").select_option(label="Lining layer")
    expect(pairs).to_have_count(1)
    kappa = float(pairs.locator("td").last.inner_text())
    assert kappa == pytest.approx(cohen_kappa_score(*scores.values()), abs=0.005)
    assert illegible(page) == []

    admin.call("PATCH", paths[0], json={"visit": "week 1", "reason": "<b>Left out</b>"})
    page.get_by_role("link", name="Audit trail").click()
    entry = page.get_by_role("row").filter(has_text="Biopsy corrected")
    for text in ("Admin A", "S0 · week 1", "Visit: none → week 1", "Reason: <b>Left out</b>"):
        expect(entry).to_contain_text(text)
    expect(page.get_by_role("row").last).to_contain_text("Study")
    assert illegible(page) == []

    # The search's SQL differs between the databases.
    admin.call("PATCH", paths[2], json={"visit": "week 12", "reason": "Left out"})
    page.get_by_role("link", name="Biopsies").click()
    page.get_by_label("Search").fill("1 WEEK s")
    expect(page.locator("tbody td:first-child")).to_have_text(["S0 · week 1"])
