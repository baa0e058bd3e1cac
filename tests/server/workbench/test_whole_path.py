"""From an upload to a report by the study's own model, in Chromium, with the keyboard alone."""

from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect

from tests.support.classroom import ODD_TYPES, Model, cells_of, row_at
from tests.support.legibility import illegible
from tests.support.samples import MPP, drawn_slide
from tests.support.slide_files import per_cm

TYPES = ["lymphocyte", "plasma", *ODD_TYPES]


class Pathologist:
    """Types each cell by the quartile of its area."""

    def __init__(self, page, user):
        self.page, self.user, self.keys = page, user, page.keyboard

    def press(self, role, name, within=None):
        control = (within or self.page).get_by_role(role, name=name).first
        expect(control).to_be_enabled()  # a key, unlike a click, does not wait for that
        control.press("Enter")

    def upload(self, files):
        with self.page.expect_file_chooser() as chooser:
            self.press("button", "Upload slides")
        chooser.value.set_files(files)
        self.page.get_by_label("A biopsy each").press("Space")
        self.press("button", "Upload", self.page.get_by_role("dialog"))
        expect(self.page.locator("tbody .badge[data-code]")).to_have_count(len(files))
        self.biopsies = [biopsy["id"] for biopsy in self.user.get("/v1/biopsies")["items"]]
        assert {self.user.ended(each)["status"] for each in self.biopsies} == {"succeeded"}
        self.cells = cells_of(self.user, *self.biopsies)
        self.cells["quartile"] = np.minimum(4 * self.cells.area_um2.rank(pct=True) // 1, 3)

    def count(self):
        self.press("link", "Guided count")
        expect(self.page.get_by_role("table", name="Likely effort")).to_be_visible()
        self.keys.press("Enter")
        for first in range(1, 101, 20):
            expect(self.page.get_by_role("img", name=f"Cell {first}", exact=True)).to_be_visible()
            self.page.wait_for_function("() => [...document.images].every((i) => i.naturalWidth)")
            self.keys.type("11111\n")
        expect(self.page.get_by_label("The result so far")).to_contain_text("Decisive")
        self.keys.press("f")
        expect(self.page.get_by_text("By a guided count")).to_be_attached()
        self.page.get_by_text("What the checks found").press("Enter")
        expect(self.page.get_by_text("By a guided count")).to_be_visible()

    def seed(self, model, quartile):
        cell = self.cells[self.cells.quartile == quartile].iloc[30]
        route = model.path.removeprefix("/v1")
        self.page.goto(f"/#{route}/slides?biopsy={cell.biopsy}&x={cell.x}&y={cell.y}")
        expect(self.page.locator("[data-cells=outlines]")).to_be_attached()
        self.keys.type(f"{quartile + 1}v\n")
        self.expect_labels(TYPES[quartile], 1)

    def expect_labels(self, name, count):
        button = self.page.get_by_role("group", name="Cell types").get_by_role("button", name=name)
        expect(button.locator("small")).to_have_text(str(count))

    def on_screen(self):
        expect(self.page.get_by_text("0 of 16 labelled", exact=True)).to_be_visible()
        sources = self.page.locator(".tiles img").evaluate_all("all => all.map((i) => i.src)")
        cells = [
            {"biopsy": url.path.split("/")[3]}
            | {axis: float(parse_qs(url.query)[axis][0]) for axis in "xy"}
            for url in map(urlsplit, sources)
        ]
        return [row_at(self.cells, cell) for cell in cells]

    def label_batch(self):
        cells = self.on_screen()
        self.keys.type("".join(str(int(cell.quartile) + 1) for cell in cells))
        expect(self.page.get_by_text("16 of 16 labelled")).to_be_visible()
        self.keys.press("Enter")
        return {cell.name for cell in cells}


@pytest.mark.long
def test_from_upload_to_a_report_by_the_studys_own_model(tabs, user, tmp_path):
    files = [tmp_path / f"{seed}.tif" for seed in range(3)]
    for seed, file in enumerate(files):
        tifffile.imwrite(file, tifffile.imread(drawn_slide(file, seed, 512)), **per_cm(MPP))
    page = tabs.open(user.key, reduced_motion="reduce")
    reviewer, first_pin = Pathologist(page, user), user.get("/v1/study")["pin"]
    reviewer.upload(files)
    reviewer.press("link", "Biopsy ")
    expect(page.get_by_role("region", name="Result")).to_contain_text("Plasma cells")
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    reviewer.count()

    reviewer.press("link", "Models")
    reviewer.press("button", "New model")
    page.get_by_label("Cell types").fill("\n".join(TYPES))
    page.get_by_label("Name").fill(ODD_TYPES[0])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=ODD_TYPES[0])).to_be_visible()
    model = Model(user, f"/v1/models/{user.get('/v1/models')['items'][0]['id']}")
    for quartile in (0, 3):
        reviewer.seed(model, quartile)
    page.keyboard.press("h")
    expect(page.get_by_text("Uncertainty of this round")).to_be_visible()
    page.keyboard.press("n")
    expect(page.get_by_text("Uncertainty of this round")).to_be_hidden()

    reviewer.press("link", "Least sure")
    rounds = [reviewer.label_batch() for _ in range(3)]
    reviewer.on_screen()
    assert len(set().union(*rounds)) == 48 == len(model.labels()) - 2
    page.keyboard.type("xz")  # an unsent answer stays, behind the batch that is taken back
    expect(page.get_by_text("17 of 17 labelled")).to_be_visible()
    assert len(model.labels()) == 34
    page.reload()
    expect(page.get_by_text("17 of 17 labelled")).to_be_visible()
    page.get_by_role("option").last.click()
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    reviewer.on_screen()

    reviewer.press("link", "Gallery")
    expect(page.get_by_text("1 to 48 of 50")).to_be_visible()
    page.keyboard.press("Space")
    page.keyboard.press("ArrowRight")
    page.keyboard.type(" x")
    reviewer.expect_labels("Ignore", 2)

    reviewer.press("link", "Publish")
    expect(page.get_by_text("Still needed")).to_be_visible()
    expect(page.get_by_role("button", name="Publish a version")).to_be_disabled()
    reviewer.press("link", "200 more cells drawn at random")
    expect(page.get_by_text("Publishing needs 200 more")).to_be_visible()
    for _ in range(13):
        reviewer.label_batch()
    reviewer.on_screen()
    expect(page.locator(".tiles")).not_to_contain_text("%")
    expect(page.get_by_text("There is enough to publish")).to_be_visible()
    reviewer.press("link", "Go to Publish")
    reviewer.press("button", "Publish a version")
    version = page.get_by_role("article", name="Version 1")
    expect(version).to_contain_text("macro F1 on the random cells", timeout=300_000)
    expect(version).to_contain_text("of the random cells by their labels")
    grounds = model.get("/versions")["items"][0]["assessment"]["comparison"]["grounds"]
    assert "random cells of 3 subjects, the mean F1 of lymphocyte, plasma" in grounds

    reviewer.press("button", "Pin the study")
    page.get_by_label("Reason").fill("It knows our cells")
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 biopsies were analysed with earlier models")).to_be_visible()
    reviewer.press("button", "Re-analyse all")
    expect(page.get_by_text("Every biopsy has been re-analysed")).to_be_visible(timeout=300_000)

    retyped = cells_of(user, *reviewer.biopsies)
    assert retyped[["x", "y"]].equals(reviewer.cells[["x", "y"]])
    assert (retyped.cell_type.map(TYPES.index) == reviewer.cells.quartile).mean() > 0.8
    page.goto(f"/#/biopsies/{reviewer.biopsies[0]}")
    for name in ODD_TYPES:
        expect(page.get_by_role("checkbox", name=name)).to_be_visible()
    assert (
        "<script"
        not in user.call("GET", f"/v1/biopsies/{retyped.biopsy[0]}/report.html").data.decode()
    )

    reviewer.press("link", "Models")
    in_use = page.get_by_role("region", name="In use for synovium")
    expect(in_use).to_contain_text(f"{ODD_TYPES[0]}, version 1")
    expect(page.get_by_role("table", name="Models")).to_contain_text("In use")
    assert illegible(page) == []
    reviewer.press("button", "Go back to the starter")
    page.get_by_label("Reason").fill("It was a trial")
    page.keyboard.press("Enter")
    expect(in_use).to_contain_text("the starter model")
    expect(page.get_by_text("3 biopsies were analysed with earlier models")).to_be_visible()
    assert user.get("/v1/study")["pin"] == first_pin
