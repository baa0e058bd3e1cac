"""What a model's map and its assessment tell a pathologist, in Chromium."""

import re

from playwright.sync_api import expect

from tests.support.classroom import Model, shared_study
from tests.support.legibility import illegible

TYPES = ["lymphocyte", "macrophage", "endothelial", "fibroblast", "lining"]


def test_model_with_no_lymphocyte_right_is_published_through_an_outage_and_warned_of(
    tabs, embedded
):
    study = shared_study(embedded)
    model = Model.new(study.admin, TYPES)
    # Each type is one subject's, so no model that has not seen that subject can know it.
    cells = study.cells.groupby("biopsy").head(8)
    model.label(cells, lambda cell: TYPES[study.biopsies.index(cell["biopsy"])])
    model.finished()
    page = model.page(tabs, "publish")
    page.route("**/jobs", lambda route: route.fulfill(status=503), times=1)
    page.get_by_role("button", name="Publish a version").click()
    version = page.get_by_role("article", name="Version 1")
    expect(version).to_contain_text("Do not use this model", timeout=300_000)
    expect(version).to_contain_text("Of the 8 labelled lymphocyte, it gets 0 right")
    expect(version).to_contain_text("F1 runs from 0")
    assert illegible(page) == []
    page.get_by_role("button", name="Pin the study").click()
    expect(page.get_by_role("dialog")).to_contain_text("mostly wrong about lymphocyte cells")
    expect(page.get_by_role("button", name="Pin it anyway")).to_be_visible()

    page.goto(f"{model.path}/versions/1/assessment.html")
    expect(page.get_by_role("heading", level=2).first).to_have_text("Do not use this model.")
    assert not re.findall(r"\w+_\w+", page.locator("body").text_content())
    assert illegible(page) == []
    tabs.expect_refusal(503)


def test_map_says_when_it_is_stale_and_shows_white_dots(tabs, embedded):
    study = shared_study(embedded)
    model = Model.new(study.admin, TYPES)
    model.label(study.cells.iloc[:8], lambda cell: TYPES[cell["cell_id"] % 2 * 4])
    page = model.page(tabs, "map")
    expect(page.get_by_text("Show on the slide")).to_be_visible(timeout=300_000)
    stale = page.get_by_text("This map is out of date")
    expect(stale).to_be_hidden()
    page.keyboard.press("5")
    expect(stale).to_be_visible()
    assert illegible(page) == []
    assert page.locator("circle[fill='#ffffff']").count() > 0
    ground = page.locator(".map svg").evaluate("(plot) => getComputedStyle(plot).backgroundColor")
    assert max(map(int, re.findall(r"\d+", ground))) < 230
    page.get_by_role("button", name="Draw again").click()
    expect(stale).to_be_hidden(timeout=300_000)
