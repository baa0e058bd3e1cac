"""A slip loses nothing without a question, and the pages say what a result rests on."""

import pytest
from playwright.sync_api import expect

from tests.support.legibility import illegible
from tests.support.reviewed import Reviewed


@pytest.fixture(scope="module")
def biopsy(embedded):
    """Each test works on its latest version, whatever the others have done."""
    return Reviewed(embedded)


def reply(page, label):
    question = page.get_by_role("dialog", name="Discard your unsaved work?")
    question.get_by_role("button", name=label).click()
    expect(page.locator("dialog", has_text="Discard your unsaved work?")).to_have_count(0)


def test_marks_of_a_count_are_asked_about_and_a_disowned_count_is_flagged(tabs, biopsy):
    answers = iter(["plasma", "other", "other", "other"] * 25)
    biopsy.count(lambda cell: next(answers), screens=5)
    page = tabs.open(biopsy.user.key, f"/biopsies/{biopsy.id}/count")
    first = page.get_by_role("option").first
    expect(first).to_be_visible()
    assert illegible(page) == []
    page.set_viewport_size({"width": 768, "height": 1024})
    assert 5 * first.bounding_box()["width"] > 0.85 * 768
    page.keyboard.press("1")
    page.keyboard.press("b")
    reply(page, "Keep working")
    page.get_by_role("link", name="Back to the report").click()
    reply(page, "Keep working")
    expect(first).to_have_attribute("data-answer", "plasma")
    assert page.url.endswith("/count")
    page.keyboard.press("b")
    reply(page, "Discard")

    expect(page.get_by_role("img", name="Cell 81", exact=True)).to_be_visible()
    page.keyboard.press("2")
    page.keyboard.press("f")
    reply(page, "Keep working")
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("The result so far")).to_contain_text("Plasma 24 ·")
    page.keyboard.press("f")
    expect(page.get_by_text("By a guided count")).to_be_attached()
    assert biopsy.latest()["review"]["counts"][0]["result"]["plasma"] == 24

    page.get_by_role("link", name="Guided count").click()
    page.get_by_role("button", name="Begin again").click()
    page.get_by_label("Reason").fill("I misread the cells")
    page.keyboard.press("Enter")
    expect(page.get_by_label("The result so far")).to_contain_text("from 0 answers")
    warning = page.get_by_text("guided count 1, which was given up and begun again")
    for link, heading in (("Back to the report", "Tissue"), ("Sign…", "Sign S01")):
        page.get_by_role("link", name=link).click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(warning).to_be_visible()


def test_region_and_decisions_are_asked_about_and_stand_beside_the_signature(tabs, biopsy):
    page = tabs.open(biopsy.user.key)
    page.get_by_role("link", name="S01").click()
    page.get_by_role("button", name="Exclude: fragment 2").click()
    page.evaluate("history.back()")
    reply(page, "Keep working")
    page.get_by_role("button", name="Sign out").click()
    reply(page, "Keep working")
    assert illegible(page) == []

    page.get_by_role("button", name="Draw a region").click()
    stage = page.locator(".stage")
    box = stage.bounding_box()
    side = min(box["width"], box["height"]) * 0.42
    for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
        stage.click(position={"x": box["width"] / 2 + x * side, "y": box["height"] / 2 + y * side})
    page.get_by_role("button", name="Apply").click()
    reply(page, "Keep working")
    page.keyboard.press("f")
    expect(page.get_by_text("2 changes")).to_be_visible()
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("dialog")).to_contain_text("Re-analyse S01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    version = biopsy.latest()["version"]
    expect(page.locator("aside header")).to_contain_text(f"Version {version}")

    sign = page.get_by_role("link", name="Sign…")
    expect(sign).to_contain_class("primary")
    sign.click()
    page.get_by_label("Not evaluable").check()
    page.get_by_label("Reason").fill("Crushed \u202e21")
    assert illegible(page) == []
    page.get_by_role("link", name="Back to the report").click()
    reply(page, "Keep working")
    page.get_by_role("button", name="as Reviewer A").click()
    signature = page.locator(".signature")
    for text in ("Signed by Reviewer A", "Crushed 21", "a drawn region", "excluded fragment 2"):
        expect(signature).to_contain_text(text)
    expect(sign).not_to_contain_class("primary")
    assert b"Only a drawn region" in biopsy.file("report.html", version + 1)


def test_blind_read_is_asked_about(tabs, analysed):
    user, biopsy = analysed
    page = tabs.open(user.colleague("reader", user="Reader A").key, f"/biopsies/{biopsy}/blind")
    page.get_by_label("Highest grade").fill("2")
    assert illegible(page) == []
    page.get_by_role("link", name="Queue").click()
    reply(page, "Discard")
    expect(page.get_by_text("You have read 0 of 1")).to_be_visible()
