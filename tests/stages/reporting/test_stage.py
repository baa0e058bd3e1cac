import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
import shapely

from pathotyper.analysis.parts import read_report
from tests.support.synthetic import Scene, run_report, scatter

TISSUE = shapely.box(50, 50, 550, 450)
COUNTS = {"lymphocyte": 300, "plasma": 60, "stromal": 840, "other": 0}
COLUMNS = [
    *("cell_id", "slide", "scene", "x", "y", "outline", "area_um2", "cell_type"),
    *(f"probability_{name}" for name in COUNTS),
    *("tissue", "fragment"),
]


def quiet_scene(**changes):
    return Scene([TISSUE], *scatter(TISSUE.bounds, COUNTS), **changes)


def features(path, object_type):
    collection = json.loads(path.read_bytes())
    assert collection["type"] == "FeatureCollection"
    return [f for f in collection["features"] if f["properties"]["objectType"] == object_type]


def test_report_leads_with_the_plasma_percentage_threshold_and_result(tmp_path):
    report, _ = run_report(tmp_path, [[quiet_scene()]])
    assert list(report)[:2] == ["plasma", "pathotype"]
    assert list(report["plasma"].items())[:2] == [("percent", 5), ("threshold_percent", 0.82)]
    assert report["pathotype"] == report["model_pathotype"] == "indeterminate"
    assert (report["version"], report["supersedes"], report["review"]) == (1, None, None)
    assert report["synovium_confirmed"] is False
    assert (report["cells"]["total"], report["cells"]["by_type"]) == (1200, COUNTS)
    assert report["tissue_area_mm2"] == 0.2
    assert (report["provenance"]["mpp"], report["provenance"]["device"]) == (0.25, "cpu")
    assert read_report(report).cells.total == 1200


def test_cells_are_placed_in_slide_pixels_even_when_those_are_not_square(tmp_path):
    scene = quiet_scene(pixel_size=(0.2, 0.4))
    _, folder = run_report(tmp_path, [[scene]], block_px=256)
    cells = pq.read_table(folder / "cells.parquet").to_pandas().sort_values(["x", "y"])
    assert list(cells) == COLUMNS
    assert pq.ParquetFile(folder / "cells.parquet").num_row_groups == 1
    expected = (scene.centres / (0.2, 0.4)).round(2)
    order = np.lexsort(expected.T[::-1])
    assert cells[["x", "y"]].to_numpy() == pytest.approx(expected[order])
    assert cells.cell_type.tolist() == [list(COUNTS)[index] for index in scene.called[order]]
    centroids = shapely.get_coordinates(shapely.centroid(shapely.from_wkb(cells.outline)))
    assert centroids == pytest.approx(expected[order], abs=0.1)
    assert cells.area_um2.to_numpy() == pytest.approx(np.pi * 9, rel=0.02)
    assert (cells.probability_plasma > 0.5).tolist() == (cells.cell_type == "plasma").tolist()
    assert set(cells.tissue) == {"tissue"}


def test_geojson_holds_the_same_cells_and_the_tissue(tmp_path):
    _, folder = run_report(tmp_path, [[quiet_scene()]])
    cells = pq.read_table(folder / "cells.parquet").to_pylist()
    for cell, feature in zip(cells, features(folder / "cells.geojson", "detection"), strict=True):
        assert feature["properties"]["measurements"] == {"cell_id": cell["cell_id"]}
        assert feature["properties"]["classification"]["name"] == cell["cell_type"]
        assert shapely.geometry.shape(feature["geometry"]).wkb == cell["outline"]
    (region,) = features(folder / "cells.geojson", "annotation")
    assert shapely.geometry.shape(region["geometry"]).bounds == (200, 200, 2200, 1800)


def test_surface_cell_joins_its_fragment_and_a_stray_cell_joins_none(tmp_path):
    centres = np.array([[100.0, 100], [46, 100], [10, 100]])
    report, folder = run_report(tmp_path, [[Scene([TISSUE], centres, np.zeros(3, np.uint8))]])
    assert pq.read_table(folder / "cells.parquet")["fragment"].to_pylist() == [1, 1, None]
    assert (report["fragments"][0]["cells"], report["cells"]["total"]) == (2, 3)


def test_counts_add_and_areas_average_over_slides_that_are_not_blank(tmp_path):
    slides = [[quiet_scene()], [Scene()], [Scene(), quiet_scene()]]
    report, folder = run_report(tmp_path, slides)
    assert (report["cells"]["total"], report["tissue_area_mm2"]) == (2400, 0.2)
    assert report["cells"]["per_mm2"]["lymphocyte"] == 1500
    assert [slide["blank"] for slide in report["provenance"]["slides"]] == [False, True, False]
    cells = pq.read_table(folder / "cells.parquet").to_pandas()
    assert cells.cell_id.is_unique
    assert cells.groupby(["slide", "scene"]).size().to_dict() == {(0, 0): 1200, (2, 1): 1200}
    assert {path.stem: len(features(path, "detection")) for path in folder.glob("*.geojson")} == {
        "cells-1": 1200,
        "cells-2": 0,
        "cells-3-scene-1": 0,
        "cells-3-scene-2": 1200,
    }


def piece_with_aggregate(corners, seed):
    """A fragment with 170 lymphocytes in a circle of 60 µm: 7 from its centre to its edge."""
    outline = shapely.Polygon(corners)
    stroma, _ = scatter(outline.bounds, {"stromal": 1500}, seed)
    stroma = stroma[shapely.contains_xy(outline, stroma)]
    turns = np.arange(170)
    spiral = 60 * np.sqrt(turns / 170) * np.exp(2.399963j * turns)
    cluster = shapely.get_coordinates(outline.centroid) + np.c_[spiral.real, spiral.imag]
    return outline, np.r_[stroma, cluster], np.repeat(np.uint8([2, 0]), [len(stroma), 170])


@pytest.mark.parametrize(
    ("repeated", "call", "section_of"), [(True, "diffuse", 1), (False, "lymphoid", None)]
)
def test_grade_one_aggregates_count_once_in_repeated_sections(tmp_path, repeated, call, section_of):
    first = piece_with_aggregate([(50, 50), (650, 90), (500, 450), (250, 600), (90, 400)], 0)
    second = first if repeated else piece_with_aggregate([(50, 50), (900, 50), (850, 330)], 1)
    scene = Scene(
        [first[0], shapely.transform(second[0], lambda xy: xy + np.array([800, 0]))],
        np.r_[first[1], second[1] + (800, 0)],
        np.r_[first[2], second[2]],
        size=(1800, 700),
    )
    report, folder = run_report(tmp_path, [[scene]])
    assert [item["grade"] for item in report["aggregates"]["items"]] == [1, 1]
    assert report["aggregates"]["call"] == call
    assert [fragment["section_of"] for fragment in report["fragments"]] == [None, section_of]
    names = [f["properties"].get("name") for f in features(folder / "cells.geojson", "annotation")]
    assert names.count("Grade 1") == 2


def test_blank_slide_gives_empty_files_of_the_right_form(tmp_path):
    report, folder = run_report(tmp_path, [[Scene()]], all_features=True)
    assert (report["pathotype"], report["reasons"]) == ("not_evaluable", ["No tissue was found."])
    assert report["plasma"]["percent"] is report["provenance"]["device"] is None
    cells = pq.read_table(folder / "cells.parquet")
    assert (cells.num_rows, cells.column_names) == (0, COLUMNS)
    assert pq.read_table(folder / "features.parquet").column_names == ["cell_id"]
    assert json.loads((folder / "cells.geojson").read_bytes())["features"] == []


def test_features_line_up_with_their_cells(tmp_path):
    _, folder = run_report(tmp_path, [[quiet_scene()]], all_features=True, block_px=256)
    table = pq.read_table(folder / "features.parquet").to_pandas()
    assert list(table)[:5] == [
        "cell_id",
        "ring_eosin_mean",
        "area_um2",
        "nucleus_haematoxylin_mean",
        "neighbours",
    ]
    both = table.merge(pq.read_table(folder / "cells.parquet").to_pandas(), on="cell_id")
    assert len(both) == 1200
    assert both.activation_0.to_numpy() == pytest.approx(both.x / 4, abs=0.01)


def test_equal_inputs_give_equal_bytes(tmp_path):
    first, second = (run_report(tmp_path / name, [[quiet_scene()]])[1] for name in "ab")
    files = {path.name: path.read_bytes() for path in first.iterdir()}
    assert set(files) == {"report.json", "report.html", "cells.parquet", "cells.geojson"}
    assert files == {path.name: path.read_bytes() for path in second.iterdir()}


def test_reporting_never_imports_pandas(tmp_path, pytestconfig):
    script = (
        "import pathlib, sys;"
        "from tests.stages.reporting.test_stage import quiet_scene, run_report;"
        "run_report(pathlib.Path(sys.argv[1]), [[quiet_scene()]], all_features=True);"
        "sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=pytestconfig.rootpath)
