import json

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

from pathotyper.analysis.parts import read_report
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.errors import BundleRejected
from pathotyper.stages.reporting.summary import summary_row
from tests.support.assay_runs import analyse
from tests.support.knee import COLOURS, DISC_UM, SLAB_UM, draw_knee, write_knee_bundle

DISC_MM2 = np.pi * DISC_UM[2] ** 2 / 1e6
SLAB_MM2 = shapely.Polygon(SLAB_UM).area / 1e6


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return write_knee_bundle(tmp_path_factory.mktemp("knee"))


@pytest.fixture
def areas_only(tmp_path):
    text = (
        'name = "areas"\nstain = "any"\naccepts = ["H&E", "other"]\n[models]\ntissue = "required"'
    )
    (tmp_path / "areas.toml").write_text(text)
    return tmp_path / "areas.toml"


def report_in(folder):
    return json.loads((folder / "report.json").read_bytes())


@pytest.mark.parametrize("mpp", [0.173, 0.253, 0.499])
def test_areas_of_known_shapes_are_right_within_one_percent(tmp_path, bundle, areas_only, mpp):
    slide = draw_knee(tmp_path / "knee.tif", mpp)
    folder = analyse(slide, tmp_path, areas_only, mpp=mpp, models=[bundle], block_px=512)
    found = report_in(folder)["compartments"]
    assert found["synovium"]["area_mm2"] == pytest.approx(DISC_MM2, rel=0.01)
    assert found["cortical-bone"]["area_mm2"] == pytest.approx(SLAB_MM2, rel=0.01)


def test_levels_average_inside_the_region_and_reach_the_table_and_qupath(tmp_path, bundle):
    x, _, _ = DISC_UM
    region = shapely.box(0, 0, 2 * x, 2 * 1000)  # In pixels: the left half of the disc.
    (tmp_path / "region.json").write_text(shapely.to_geojson(region))
    blank = tmp_path / "blank.png"
    Image.new("RGB", (600, 600), COLOURS["background"]).save(blank)
    levels = [draw_knee(tmp_path / "1.tif", 0.5), draw_knee(tmp_path / "2.tif", 0.5, 0.5), blank]
    options = {"mpp": 0.5, "roi": tmp_path / "region.json", "models": [bundle], "pdf": True}
    folder = analyse(levels, tmp_path, "mouse-knee", **options)

    report = report_in(folder)
    synovium = report["compartments"]["synovium"]
    assert report["evaluable"]
    assert synovium["areas_mm2"] == pytest.approx([DISC_MM2 / 2, DISC_MM2 / 8, 0], rel=0.02)
    assert synovium["area_mm2"] == pytest.approx(DISC_MM2 * 5 / 16, rel=0.01)
    assert synovium["by_type"] == {"untyped": 12}
    assert synovium["per_mm2"]["untyped"] == pytest.approx(12 / (DISC_MM2 * 5 / 8), rel=0.01)
    assert report["compartments"]["cortical-bone"]["per_mm2"] is None
    assert "pathotyper train cells" in report["limitations"][0]
    assert pd.read_parquet(folder / "cells.parquet").tissue.tolist() == ["synovium"] * 12

    row = summary_row("knee", [], read_report(report), None)
    assert (row["area_synovium_mm2"], row["cells_untyped_in_synovium"]) == (
        synovium["area_mm2"],
        12,
    )
    assert "pathotype" not in row
    features = json.loads((folder / "cells-1.geojson").read_bytes())["features"]
    (outline,) = [f["properties"] for f in features if f["properties"].get("isLocked")]
    assert outline["measurements"] == {"area_mm2": synovium["areas_mm2"][0], "cells_untyped": 6}


def test_default_assay_adds_compartments_only_for_a_users_own_tissue_bundle(tmp_path, bundle):
    assert choose_protocol().assay.readouts == ("pathotype",)
    slide = draw_knee(tmp_path / "knee.tif", 0.5)
    report = report_in(analyse(slide, tmp_path, "synovium", mpp=0.5, models=[bundle]))
    assert report["pathotype"] == "not_evaluable"
    assert report["compartments"]["synovium"]["area_mm2"] == pytest.approx(DISC_MM2, rel=0.01)
    assert sum(report["compartments"]["synovium"]["by_type"].values()) == 12


def test_knee_without_a_tissue_bundle_says_how_to_make_one():
    with pytest.raises(BundleRejected, match=r"growth-plate.*pathotyper train tissue"):
        choose_protocol("mouse-knee")
