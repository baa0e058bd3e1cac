"""The other assays, from a post to the viewer."""

import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from pathotyper.models.bundles.selection import STARTERS
from pathotyper.server.studies.studies import repin_study
from tests.server.workbench.test_biopsies import drop, open_list
from tests.server.workbench.test_viewer import open_biopsy
from tests.support.calls import problem
from tests.support.fluorescence import PANEL, draw_glowing
from tests.support.knee import draw_knee, write_knee_bundle
from tests.support.outlined import write_cells
from tests.support.samples import until


def test_fluorescence_keeps_its_panel_and_shows_its_composite(tabs, user, tmp_path):
    centres, types = draw_glowing(tmp_path / "a.tif")
    slide, panel = (tmp_path / "a.tif").read_bytes(), [("panel", ("p.toml", PANEL))]
    assert "for fluorescence" in problem(user.post(slide, extra=panel), 422)
    assert "unknown key" in problem(
        user.post(slide, assay="immunofluorescence", panel="a = 1"), 422
    )
    (tmp_path / "p.toml").write_text(PANEL)
    page = open_list(tabs, user)
    drop(page, {"a.tif": slide})
    page.get_by_label("Assay").select_option("immunofluorescence")
    page.get_by_label("Panel").set_input_files(tmp_path / "p.toml")
    page.get_by_label("Pixel size of a.tif").fill("0.5")
    page.get_by_role("dialog").get_by_role("button", name="Upload").click()
    (biopsy,) = until(lambda: user.get("/v1/biopsies")["items"])
    user.ended(path := f"/v1/biopsies/{biopsy['id']}")
    assert user.call("POST", f"{path}/reanalyse", json={}).status == 202
    state = user.ended(path)
    assert (state["assay"], state["pathotype"], state["version"]) == ("immunofluorescence", None, 2)
    assert user.get(f"{path}/report")["cells"]["by_type"]["T"] == np.sum(types == "T")

    tile = Image.open(io.BytesIO(user.call("GET", f"{path}/slides/0/scenes/0/tile").data))
    x, y = centres[types == "T"][0].astype(int).tolist()
    nucleus, membrane = tile.getpixel((x, y)), tile.getpixel((x + 11, y))
    assert (np.argmax(nucleus), np.argmax(membrane)) == (2, 1)
    page = open_biopsy(tabs, user, path, "?cell=3")
    expect(page.get_by_role("table", name="Markers")).to_contain_text("Automatic")
    expect(page.get_by_text("To dendritic, µm")).to_be_visible()
    page.screenshot(path=tmp_path / "page.png")


def test_knee_needs_its_bundle_pinned_and_then_shows_compartments(tabs, user, embedded, tmp_path):
    slide = draw_knee(tmp_path / "a.png", 0.5).read_bytes()
    assert "train tissue" in problem(user.post(slide, assay="mouse-knee"), 422)
    bundles = [write_knee_bundle(tmp_path / "knee")]
    repin_study(embedded.records, user.study, "Mice", assay="mouse-knee", also=True, models=bundles)
    page = open_biopsy(tabs, user, user.reported(slide, assay="mouse-knee"))
    expect(page.get_by_role("row", name="synovium")).to_contain_text(re.compile(r"0\.09[01]"))
    page.get_by_role("checkbox", name="cortical-bone").check()
    page.screenshot(path=tmp_path / "page.png")


def test_cartilage_shows_its_count_and_density(tabs, user, embedded, tmp_path):
    write_cells(tmp_path / "a.png")
    pin = {"assay": "cartilage", "also": True, "models": [STARTERS / "nuclei"]}
    repin_study(embedded.records, user.study, "Cartilage", **pin)
    path = user.reported((tmp_path / "a.png").read_bytes(), assay="cartilage")
    page = open_biopsy(tabs, user, path)
    # One cell in each square of 18 µm.
    page.get_by_role("heading", name="Regions").click()
    expect(page.get_by_role("table", name="Regions")).to_contain_text(re.compile("16.*3,086"))
    page.screenshot(path=tmp_path / "page.png")
