"""The cartilage tutorial in short form, and scoring, as a user runs them."""

import contextlib
import json

import pandas as pd
import pytest
import shapely
from click.testing import CliRunner

from pathotyper.cli import main
from pathotyper.models.bundles.selection import STARTERS
from tests.support.manual import commands
from tests.support.outlined import RADIUS_PX, write_cells, write_shapes

TRAIN, EVALUATE, ANALYZE, PIN = commands("cartilage.md")[:4]


def invoke(folder, *arguments):
    with contextlib.chdir(folder):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def succeed(folder, *arguments):
    result = invoke(folder, *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tutorial's files, after its training."""
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("tutorial")
    (folder / "outlined").mkdir()
    for seed in range(5):
        cells = write_cells(folder / f"outlined/animal-{seed}.png", seed)
        write_shapes(folder / f"outlined/animal-{seed}.geojson", cells)
    write_shapes(folder / "cartilage.geojson", [(shapely.box(0, 0, 144, 72), None)])
    assert "left out (1)" in succeed(folder, *TRAIN, "--steps", 30)
    return folder


def test_model_finds_and_types_the_cells_of_the_subject_that_it_has_not_seen(folder):
    scores = json.loads(succeed(folder, *EVALUATE, "--workers", 1))
    assert (scores["images"], scores["images_seen_in_training"]) == (1, 4)
    assert scores["cover_rule"]["f1"]["value"] >= 0.9
    assert scores["at_iou_0.25"]["classes"].keys() == {"Dark", "Green"}
    assert scores["at_iou_0.25"]["mean"]["sensitivity"]["value"] >= 0.9
    assert "animal" not in "".join(
        p.read_text("utf-8") for p in folder.glob("chondrocytes/*.[jm][sd]*")
    )


def test_count_density_and_size_in_a_region(folder):
    write_cells(folder / "knee.tif", seed=9)
    succeed(folder, *ANALYZE, "--workers", 1)
    (row,) = pd.read_csv(folder / "results/summary.csv").itertuples()
    assert (row.chondrocytes, row.chondrocyte_outlines) == (8, "cell")
    assert row.chondrocytes_per_mm2 == pytest.approx(8 / (0.072 * 0.036), rel=1e-4)
    assert row.chondrocyte_median_diameter_um == pytest.approx(RADIUS_PX + 0.3, rel=0.1)


def test_server_counts_a_real_tile_once_the_model_is_pinned(embedded, data):
    key = embedded.new_key(study="cartilage")
    names = {"trial": "cartilage", "chondrocytes": STARTERS / "nuclei"}
    embedded.run(*(names.get(word, word) for word in PIN))
    biopsy = embedded.post(data / "cartilage/score-5-6/AC1.tif", key, assay="cartilage")
    report, cells = embedded.result(biopsy, key)
    assert report["chondrocytes"]["count"] == len(cells["x"])
    assert report["chondrocytes"]["area_mm2"] == pytest.approx(0.112**2)


def test_bundle_is_not_overwritten(folder):
    result = invoke(folder, *TRAIN)
    assert result.exit_code
    assert "is not empty" in result.output


def test_groups_and_observers_are_compared(folder):
    rows = ["slide,outlines,observer,Fixation"]
    for seed, fixation in enumerate(["frozen", "Frozen", "FFPE"], start=20):
        cells = write_cells(folder / f"{seed}.png", seed)
        # Observer B leaves out four cells of each sixteen.
        for observer, drawn in (("A", cells), ("B", cells[4:])):
            write_shapes(folder / f"{seed}{observer}.geojson", drawn)
            rows.append(f"{seed}.png,{seed}{observer}.geojson,{observer},{fixation}")
    (folder / "list.csv").write_text("\n".join(rows), encoding="utf-8")
    command = [word.replace("outlined", "list.csv") for word in EVALUATE]
    scores = json.loads(succeed(folder, *command, "--by", "fixation", "--workers", 1))
    groups = scores["by"]["fixation"]["groups"]
    assert {name: group["images"] for name, group in groups.items()} == {"frozen": 2, "FFPE": 1}
    assert scores["by"]["fixation"]["differences"].keys() == {"frozen - FFPE"}
    assert scores["observers"]["B"]["cells"]["labelled"] == 36
    assert scores["between_observers"]["A against B"]["cover_rule"]["precision"]["value"] == 0.75
