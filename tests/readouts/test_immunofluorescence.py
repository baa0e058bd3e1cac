import json
import os
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader
from scipy.spatial import KDTree

from pathotyper.analysis import Biopsy
from pathotyper.errors import BundleRejected, SlideRejected
from pathotyper.models.assays.panel import parse_panel
from pathotyper.models.bundles import open_bundle, write_bundle
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.stages.tiling.channels import find_channels
from tests.support.analyses import read_result, run
from tests.support.assay_runs import analyse
from tests.support.calls import User
from tests.support.fluorescence import PANEL, draw_glowing
from tests.support.manual import blocks, commands
from tests.support.stained import tissue

ASSAY = "immunofluorescence"


def result_of(slide, folder, panel=PANEL, **options):
    panel = panel and parse_panel(panel)
    return read_result(analyse(slide, folder, ASSAY, mpp=0.5, panel=panel, **options))


def types_at(cells, centres_px, within_px):
    distance, nearest = KDTree(cells[["x", "y"]]).query(centres_px)
    return np.where(distance <= within_px, cells.cell_type.to_numpy()[nearest], "missed")


@pytest.mark.parametrize(("dtype", "gain"), [(np.uint16, 1), (np.uint8, 0.03), (np.float32, 1e-4)])
def test_automatic_gates_type_every_cell_however_dim_the_image(tmp_path, dtype, gain):
    centres, types = draw_glowing(tmp_path / "a.tif", dtype=dtype, gain=gain)
    result = result_of(tmp_path / "a.tif", tmp_path, block_px=256)
    assert len(result.cells) == len(centres)
    assert types_at(result.cells, centres, 2).tolist() == types.tolist()
    assert [each["gate_source"] for each in result.report["markers"]][1:] == ["two_populations"] * 2
    assert "Jane" not in json.dumps(result.report)


def test_distances_across_blocks_match_brute_force_and_sizes_are_named_nuclear(tmp_path):
    draw_glowing(tmp_path / "a.tif")
    result = result_of(
        tmp_path / "a.tif", tmp_path, PANEL + 'B = "DAPI- CD3-"', block_px=256, pdf=True
    )
    cells, report = result.cells, result.report
    xy_um = cells[["x", "y"]].to_numpy() * 0.5
    pairs_um = np.linalg.norm(xy_um[:, None] - xy_um, axis=2) + np.diag([np.inf] * len(cells))
    for target in set(cells.cell_type):
        nearest_um = pairs_um[:, cells.cell_type == target].min(axis=1)
        assert cells[f"distance_to_{target}_um"].to_numpy() == pytest.approx(nearest_um, abs=0.01)
        median_um = np.median(nearest_um[cells.cell_type == "T"])
        assert report["distances_um"]["T"][target]["median"] == pytest.approx(median_um, abs=0.02)
    assert cells.distance_to_other_um.isna().all()
    assert report["distances_um"]["T"]["other"] is None

    assert report["sizes"]["area_um2"]["T"]["median"] == pytest.approx(np.pi * 4**2, rel=0.25)
    assert report["sizes"]["perimeter_um"]["T"]["median"] == pytest.approx(np.pi * 8, rel=0.15)
    text = PdfReader(tmp_path / "store/report/report.pdf").pages[0].extract_text()
    assert "No gate was given" in text
    assert "Nuclear area" in text


def test_batchs_gate_decides_and_a_new_gate_finds_no_nuclei_again(tmp_path):
    _, types = draw_glowing(tmp_path / "a.tif")
    panel = PANEL + "[gates]\nCD3 = 150\n[batches.bright]\nCD3 = 5000"
    usual = result_of(tmp_path / "a.tif", tmp_path, panel, biopsy=Biopsy(batch="dim")).report
    bright = result_of(tmp_path / "a.tif", tmp_path, panel, biopsy=Biopsy(batch="bright")).report
    assert usual["cells"]["by_type"]["T"] == np.sum(types == "T")
    assert bright["cells"]["by_type"]["T"] == 0
    assert [report["markers"][1]["gate_source"] for report in (usual, bright)] == ["panel", "batch"]
    assert len(list(tmp_path.glob("store/detect-*"))) == 1


def test_model_with_classes_types_whole_cells_from_the_markers_that_it_names(tmp_path):
    starter = open_bundle(STARTERS / "fluorescence")

    def bundle(**changes):
        manifest = starter.manifest.model_copy(update={"outlines": "cell"} | changes)
        write_bundle(tmp_path / "model", manifest, starter.model_path.read_bytes())
        return [tmp_path / "model"]

    draw_glowing(tmp_path / "a.tif")
    report = result_of(tmp_path / "a.tif", tmp_path, models=bundle(classes=("mDC", "pDC"))).report
    assert (report["types_from"], report["sizes"]["outlines"]) == ("model", "cell")
    assert list(report["cells"]["by_type"]) == ["mDC", "pDC"]
    with pytest.raises(BundleRejected, match="reads CD8"):
        result_of(tmp_path / "a.tif", tmp_path, models=bundle(channels=("CD8",)))


@pytest.mark.parametrize("tint", [(1,), (1, 1, 1), (0, 0.3, 1)])
def test_single_signal_needs_no_panel_even_when_saved_in_colour(tmp_path, tint):
    centres, _ = draw_glowing(tmp_path / "a.tif", dtype=np.uint8, gain=0.15)
    with Image.open(tmp_path / "a.tif") as pages:
        pages.seek(2)
        pixels = (np.array(pages)[..., None] * tint).astype(np.uint8).squeeze()
    Image.fromarray(pixels).save(tmp_path / "a.png")
    report = result_of(tmp_path / "a.png", tmp_path, None).report
    assert report["cells"]["by_type"] == {"untyped": len(centres)}


def test_missing_channel_is_refused_without_repeating_free_header_text(tmp_path):
    draw_glowing(tmp_path / "a.tif")
    with pytest.raises(SlideRejected, match=re.escape("are 1, 2 (Cy3), 3 (DAPI);")):
        result_of(tmp_path / "a.tif", tmp_path, PANEL.replace("Cy 3", "Cy5"))


@pytest.mark.parametrize(("given", "index"), [("2", 1), ('"2"', 1), ("594", 0), ('"594"', 0)])
def test_channel_is_found_by_number_or_wavelength_with_or_without_quotes(given, index):
    scene = SimpleNamespace(channels=SimpleNamespace(names=("594", "488", "405")))
    panel = parse_panel(f"[channels]\nDAPI = 3\nCD3 = {given}")
    assert find_channels(scene, panel) == [2, index]


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_brightfield_is_not_evaluable(tmp_path, mode):
    Image.fromarray(tissue(300, 300)).convert(mode).save(tmp_path / "a.png")
    report = result_of(tmp_path / "a.png", tmp_path, None).report
    assert (report["evaluable"], report["cells"]["total"]) == (False, 0)
    assert [finding["code"] for finding in report["quality"]["findings"]] == ["wrong_stain"]


def test_tutorial_recalls_each_of_the_vendors_types(tmp_path, data):
    (tmp_path / "panel.toml").write_text(blocks("immunofluorescence.md", "toml")[0])
    (field,) = data.glob("fluorescence/vectra/*_component_data.tif")
    (tmp_path / "field.tif").symlink_to(field)
    done = run(*commands("immunofluorescence.md")[0], cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    vendor = pd.read_csv(next(data.glob("fluorescence/vectra/*2_cell_seg_data.txt")), sep="\t")
    cells = read_result(tmp_path / "results/field").cells
    found = types_at(cells, vendor[["Cell X Position", "Cell Y Position"]] + 0.5, 8)
    agrees = vendor.Phenotype.str.lower() == pd.Series(found).str.lower()
    assert agrees.groupby(vendor.Phenotype).mean().min() >= 0.7
    row = pd.read_csv(tmp_path / "results/summary.csv").iloc[0]
    assert row.cells_B == np.sum(cells.cell_type == "B")
    assert row.automatic_gates == "CD8; CD4; CD20"


def test_submit_sends_the_panel_and_tabulates_a_report_with_no_pathotype(tmp_path, embedded):
    _, types = draw_glowing(tmp_path / "a.tif", side_px=200)
    (tmp_path / "panel.toml").write_text(PANEL)
    options = ["--mpp", 0.5, "--assay", ASSAY, "--panel", "panel.toml", "--url", embedded.url]
    environment = os.environ | {"PATHOTYPER_KEY": User(embedded).key}
    done = run("submit", "a.tif", *options, cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "results/summary.csv")
    assert "pathotype" not in table
    assert table.cells_T.tolist() == [np.sum(types == "T")]
