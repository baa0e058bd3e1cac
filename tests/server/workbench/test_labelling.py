"""Slips and mishaps while labelling, in Chromium. No label may be lost, or go to another cell."""

import pytest
from playwright.sync_api import expect

from tests.server.workbench.test_unsaved_work import reply
from tests.support.classroom import Model, places, row_at, shared_study
from tests.support.legibility import illegible
from tests.support.samples import until

TYPES = ["macrophage", "CD68*", "Region", "lymphocyte"]


@pytest.fixture
def study(embedded):
    return shared_study(embedded)


@pytest.fixture
def model(study):
    return Model.new(study.admin, TYPES)


def expect_counts(page, *counts):
    """Of each type in the sidebar, and then of the ignored cells."""
    shown = page.get_by_role("group", name="Cell types").locator("small")
    expect(shown).to_have_text([str(count) for count in counts])


def test_gallery_changes_the_cells_that_were_meant(tabs, study, model):
    model.label(study.cells.iloc[:60], "macrophage")
    shown, page = model.labels(), model.page(tabs, "gallery?type=macrophage")
    tiles = page.get_by_role("listbox", name="Cells").get_by_role("option")

    def positions(name):
        moved = places(model.labels(f"type={name}"))
        return [number for number, cell in enumerate(shown) if places([cell]) <= moved]

    for number in (1, 2, 5):
        tiles.nth(number).click()
    page.keyboard.type("23")
    expect(tiles.nth(5)).to_have_text("Region")
    expect_counts(page, 59, 0, 1, 0, 0)
    assert positions("Region") == [5]

    tiles.nth(7).get_by_title("Select").click()
    tiles.nth(9).click(modifiers=["Control"])
    page.keyboard.type("x4")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("23z")
    expect(page.get_by_text("Took back 1 label")).to_be_visible()
    expect(tiles.nth(10)).to_have_text("CD68*")
    assert (positions("lymphocyte"), positions("CD68*")) == ([7, 9], [10])
    assert illegible(page) == []

    page.get_by_role("button", name="Older").click()
    expect(tiles).to_have_count(12)


def test_type_that_is_pressed_after_choosing_a_slide_is_the_one_given(tabs, study, model):
    model.label(study.cells.iloc[:2], lambda cell: TYPES[cell["cell_id"] % 2])
    model.label(study.cells.iloc[2:3], "CD68*")
    model.label(study.cells.iloc[3:4], "macrophage")
    model.finished()
    page = model.page(tabs, f"slides?biopsy={study.biopsies[0]}")
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    expect(page.get_by_label("Heat map")).not_to_be_checked()
    expect(page.get_by_text("Uncertainty of this round")).to_be_hidden()
    assert illegible(page) == []
    page.keyboard.type("vh")
    expect(page.get_by_label("Heat map")).to_be_checked()
    expect(page.get_by_role("application")).to_be_focused()
    page.keyboard.type("h1")
    page.get_by_label("Slide", exact=True).focus()
    with page.expect_response(f"**/labels?biopsy={study.biopsies[1]}*"):
        page.get_by_label("Slide", exact=True).select_option(f"{study.biopsies[1]} 0 0")
    page.keyboard.press("4")
    expect(page.get_by_text("A click labels the cell lymphocyte")).to_be_visible()
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    cell, box = study.cells[study.cells.biopsy == study.biopsies[1]], page.locator(".viewer")
    cell = cell.loc[((cell.x - 256) ** 2 + (cell.y - 256) ** 2).idxmin()]
    size = box.bounding_box()
    scale = size["height"] / 512 / 1.06  # the whole slide, with a margin
    x, y = size["width"] / 2 + scale * (cell.x - 256), size["height"] / 2 + scale * (cell.y - 256)
    box.click(position={"x": x, "y": y})
    expect(page.get_by_role("button", name="lymphocyte").locator("small")).to_have_text("1")
    assert row_at(study.cells, *model.labels("type=lymphocyte")).name == cell.name


def test_slides_view_says_that_it_waits(tabs, study, model):
    page, held = model.page(tabs, "gallery"), []
    page.route("**/models/*/scenes", lambda route: held.append(route), times=1)
    page.get_by_role("link", name="Slides", exact=True).click()
    waiting = page.get_by_text("Gathering the study’s slides")
    until(lambda: waiting.count() and held)
    held.pop().continue_()
    expect(page.locator(".viewer")).to_be_visible()
    expect(waiting).to_have_count(0)


def test_file_returns_whole_to_its_own_slide_and_asks_before_it_takes_random_labels(
    tabs, study, model, tmp_path
):
    route, given = f"slides?biopsy={study.biopsies[0]}", iter([*TYPES, None] * 20)
    drawn = [cell for cell in model.batch("random", 15) if cell["biopsy"] == study.biopsies[0]]
    model.label(drawn, "macrophage", "random")
    others = study.cells.drop([row_at(study.cells, cell).name for cell in drawn]).iloc[:5]
    source = Model.new(study.admin, TYPES)
    source.label(drawn + others.to_dict("records"), lambda cell: next(given))
    page = source.page(tabs, route)
    expect(page.locator(".viewer")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    assert file.name == "S0_labels.geojson"

    page.goto(f"/#{model.path.removeprefix('/v1')}/slides?biopsy={study.biopsies[1]}")
    expect(page.get_by_label("Slide", exact=True)).to_have_value(f"{study.biopsies[1]} 0 0")
    page.get_by_label("Annotation file").set_input_files(file)
    expect(page.get_by_text("exported from another slide")).to_be_visible()
    page.get_by_label("Slide", exact=True).select_option(f"{study.biopsies[0]} 0 0")
    for choice, said, still_drawn in [
        ("Keep their labels", "Labelled 5 cells. Kept 5 random labels.", 5),
        ("Take the file's", "Labelled 10 cells.", 0),
    ]:
        page.get_by_label("Annotation file").set_input_files(file)
        page.get_by_label(choice).check()
        page.get_by_role("dialog").get_by_role("button", name="Import").click()
        expect(page.get_by_text(said)).to_be_visible()
        assert len(model.labels("only=drawn")) == still_drawn
    expect_counts(page, 2, 2, 2, 2, 2)
    tabs.expect_refusal(422)
    tabs.expect_refusal(409)


def test_batch_and_undo_each_happen_once_though_their_replies_are_lost(tabs, study, model):
    model.label(study.cells.iloc[:2], "macrophage")
    model.label(study.cells.iloc[2:4], "Region")
    page = model.page(tabs, "uncertain")

    def lose_reply(route):
        assert route.fetch().ok
        route.fulfill(status=502)

    expect(page.get_by_text("0 of 16 labelled")).to_be_visible()
    page.keyboard.type("44441111")
    page.get_by_role("link", name="Cohort").click()
    page.get_by_role("button", name="Sign out").click()
    reply(page, "Keep working")
    page.go_back()
    expect(page.get_by_text("8 of 16 labelled")).to_be_visible()
    assert illegible(page) == []
    page.route("**/labels", lose_reply, times=1)
    page.get_by_role("button", name="Submit").dblclick()
    expect_counts(page, 6, 0, 2, 4, 0)
    expect(page.get_by_text("0 of 16 labelled")).to_be_visible()
    page.route("**/undo", lose_reply, times=1)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("8 of 16 labelled")).to_be_visible()
    expect_counts(page, 2, 0, 2, 0, 0)
    tabs.expect_refusal(502)
    tabs.expect_refusal(409)


def test_answers_and_keys_hold_when_a_colleague_changes_the_types(any_tabs, deployment):
    study = shared_study(deployment)
    model = Model.new(study.admin, ["a", "b", "c", "d"])
    theirs = model.seen_by(study.admin.colleague("reviewer", user="Reviewer B"))
    page = model.page(any_tabs, "random")
    expect(page.get_by_text("0 of 16 labelled")).to_be_visible()
    page.keyboard.type("1" + "2" * 10 + "3" * 5)
    change = {"rename_types": {"b": "c", "c": "b"}, "remove_types": ["a"]}
    assert theirs.call("PATCH", json=change).status == 200
    page.keyboard.press("Enter")
    expect(page.get_by_text("removed a type that you gave to 1 cell")).to_be_visible()
    expect(page.get_by_text("15 of 16 labelled")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert theirs.call("PATCH", json={"rename_types": {"d": "e"}}).status == 200
    page.keyboard.type("4\n")
    expect_counts(page, 10, 5, 1, 0)
    assert [each["name"] for each in model.get()["types"]] == ["c", "b", "e"]
    any_tabs.expect_refusal(422)
