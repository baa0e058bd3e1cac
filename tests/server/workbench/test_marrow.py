"""Marrow, from a post to the viewer."""

import io

import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from pathotyper.server.studies.studies import repin_study
from tests.server.workbench.test_viewer import open_biopsy
from tests.support.marrow import cellular, draw_array, write_embedding_bundle


def test_an_array_shows_its_cores_and_a_grey_tile_is_embedded(tabs, user, embedded, tmp_path):
    scan = draw_array(tmp_path / "a.png", {(0, 0): 176, (0, 1): 0})
    page = open_biopsy(tabs, user, user.reported(scan.read_bytes(), assay="marrow"))
    expect(page.get_by_role("table", name="Cores", exact=True)).to_contain_text("A2")
    page.get_by_role("checkbox", name="fat").check()
    page.screenshot(path=tmp_path / "array.png")

    bundles = [write_embedding_bundle(tmp_path / "levels")]
    repin_study(embedded.records, user.study, "Tiles", assay="marrow", also=True, models=bundles)
    Image.fromarray(cellular(400)).convert("L").save(tmp_path / "grey.png")
    path = user.reported((tmp_path / "grey.png").read_bytes(), assay="marrow")
    tiles = user.call("GET", f"{path}/versions/1/files/tiles.parquet").data
    assert len(pd.read_parquet(io.BytesIO(tiles))) == 4
    page = open_biopsy(tabs, user, path)
    expect(page.get_by_text("The image is grey")).to_be_visible()
    page.get_by_role("checkbox", name="Grey tissue").check()
    page.screenshot(path=tmp_path / "grey-page.png")
