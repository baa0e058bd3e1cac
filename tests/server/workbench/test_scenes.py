"""A slide of two scenes, on every page that shows one."""

import tifffile
from playwright.sync_api import expect

from tests.server.workbench.test_viewer import open_biopsy
from tests.support.classroom import Model, cells_of
from tests.support.samples import drawn_slide
from tests.support.slide_files import write_czi


def test_second_scene_is_viewed_labelled_and_read_blind(tabs, user, tmp_path):
    first, second = (tifffile.imread(drawn_slide(tmp_path / "a.tif", n, 384)) for n in range(2))
    blocks = [(first, 0, 0, 0, 0), (second[:256], 1000, 0, 1, 0)]
    path = user.reported(write_czi(tmp_path / "a.czi", blocks).read_bytes())
    biopsy = path.rpartition("/")[2]
    cells = cells_of(user, biopsy).query("scene == 1")

    page = open_biopsy(tabs, user, path)
    page.get_by_label("Slide", exact=True).select_option(label="Slide 1, scene 2")
    commonest = cells.cell_type.mode()[0]
    switch = page.locator("label").filter(has_text=commonest).locator("small")
    expect(switch).to_have_text(str((cells.cell_type == commonest).sum()))
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    expect(page.get_by_role("button", name="Draw a region")).to_have_count(0)

    model, cell = Model.new(user), cells.iloc[20]
    place = f"biopsy={biopsy}&scene=1&x={cell.x}&y={cell.y}"
    page.goto(f"/#{model.path.removeprefix('/v1')}/slides?{place}")
    expect(page.locator(".model [data-cells=outlines]")).to_be_attached()
    page.keyboard.type("1v\n")
    expect(page.get_by_role("button", name="small").locator("small")).to_have_text("1")
    (label,) = model.labels()
    assert (label["scene"], round(label["x"] - cell.x), round(label["y"] - cell.y)) == (1, 0, 0)

    page = tabs.open(user.colleague("reader", user="Reader A").key, f"/biopsies/{biopsy}/blind")
    with page.expect_response("**/scenes/1/overview"):
        page.get_by_label("Slide", exact=True).select_option(label="Slide 1, scene 2")
