from playwright.sync_api import expect

from tests.support.reviewed import Reviewed


def test_count_and_overruling_work_by_keyboard(tabs, embedded):
    biopsy = Reviewed(embedded)
    page = tabs.open(biopsy.user.key, f"/biopsies/{biopsy.id}/count")
    expect(page.get_by_role("table", name="Likely effort")).to_contain_text("Lymphoid")
    page.keyboard.press("Enter")

    def answer(first_cell, *keys):
        expect(page.get_by_role("img", name=f"Cell {first_cell}", exact=True)).to_be_visible()
        page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
        for key in (*keys, "Enter"):
            page.keyboard.press(key)

    result = page.get_by_label("The result so far")
    answer(1, "1", "3", "ArrowDown", "4")
    expect(result).to_contain_text("Plasma 1 · Other cell 17 · Not a cell 1 · Cannot tell 1")
    page.keyboard.press("B")
    answer(1, "ArrowRight", "1")
    expect(result).to_contain_text("Plasma 2 · Other cell 17 · Not a cell 0")
    page.reload()
    expect(page.get_by_role("img", name="Cell 21", exact=True)).to_be_visible()
    biopsy.post("count/answers", number=1, start=20, answers=["plasma"] * 5 + ["other"] * 15)
    answer(21)
    expect(page.get_by_text("someone else has answered it")).to_be_visible()
    tabs.expect_refusal(409)
    for first_cell in (41, 61, 81):
        answer(first_cell, *"11111")
    expect(result).to_contain_text("Decisive: at or above 0.82%")
    page.keyboard.press("f")
    expect(page.get_by_text("By a guided count")).to_be_attached()
    page.get_by_text("What the checks found").press("Enter")
    expect(page.get_by_text("By a guided count")).to_be_visible()

    page.get_by_role("link", name="Sign…").press("Enter")
    page.get_by_label("Pauci-immune").press("Space")
    page.get_by_label("Comment").fill("Seen twice")
    page.get_by_label("Reason").fill("<b>Scant</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A reviewer signed this biopsy as pauci-immune")).to_be_visible()
    expect(page.get_by_text("The signer’s comment: Seen twice")).to_be_visible()
    review = biopsy.latest()["review"]
    assert (review["signature"]["reason"], review["counts"][0]["result"]["plasma"]) == (
        "<b>Scant</b>",
        22,
    )


def test_reader_lands_on_the_queue_and_records_a_read_by_keyboard(tabs, embedded):
    biopsy = Reviewed(embedded)
    page = tabs.open(biopsy.user.colleague("reader", user="Reader A").key)
    expect(page.get_by_role("link", name="Read the next")).to_be_focused()
    page.keyboard.press("Enter")
    page.get_by_label("Highest grade").fill("0, 2")
    given = {
        "Lining layer": "1",
        "Resident cells": "Unassessed",
        "Inflammatory": "3",
        "Pathotype": "Diffuse",
    }
    for group, label in given.items():
        page.get_by_role("group", name=group).get_by_label(label).press("Space")
    expect(page.get_by_label("Magnification")).to_be_visible()
    page.get_by_role("button", name="Record").press("Enter")
    expect(page.get_by_text("a grade 2 aggregate makes a biopsy lymphoid")).to_be_visible()
    tabs.expect_refusal(409)
    page.get_by_role("button", name="Confirm my read").press("Enter")
    expect(page.get_by_text("You have read 1 of 1")).to_be_visible()

    (read,) = biopsy.user.get("/v1/reads")["items"]
    scores = [read[f"krenn_{name}"] for name in ("lining", "stroma", "infiltrate")]
    assert (read["pathotype"], read["aggregate_grades"], scores) == (
        "diffuse",
        [0, 2],
        [1, None, 3],
    )
