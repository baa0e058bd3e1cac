"""The starter models, on images that they never learnt from."""

import json

import pandas as pd
import pytest

from pathotyper import analyze
from tests.support.analyses import analyze_all, run, share


def scores(*arguments):
    done = run("evaluate", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_outlines_on_consep(data):
    consep = scores("nuclei", "--data", data)["consep"]
    assert consep["fields"] == 14
    assert consep["panoptic_quality"]["value"] >= 0.44


def test_types_on_unseen_hospitals(data):
    scored = scores("cells", "--data", data)
    assert scored["nucls"]["lymphocyte"]["f1"]["value"] >= 0.78
    assert "plasma" not in scored["nucls"]
    assert scored["conic"]["plasma"]["f1"]["value"] >= 0.42
    assert scored["plasma_interval"]["decisive_and_wrong"]["value"] <= 0.05


def test_plasma_poor_tissues_have_almost_no_plasma_cells(data, tmp_path):
    fields = pd.read_csv(data / "atlas/plasma-poor.csv")
    slides = {
        row.slide[12:-4]: (data / "atlas" / row.slide, row.mpp) for row in fields.itertuples()
    }
    results = analyze_all(tmp_path, slides).values()
    assert share(pd.concat(result.cells for result in results), "plasma") < 0.004


def test_fibrous_synovium_has_almost_no_plasma_cells(data):
    plasma = analyze(data / "synovium/example_image.jpg", 0.5, min_cells=1).report["plasma"]
    assert plasma["counted_percent"] < 1.5
    assert plasma["call"] == "diffuse"


@pytest.mark.parametrize(("kind", "least", "most"), [("lympho", 0.75, 1), ("tumor", 0, 0.2)])
def test_types_in_another_source(data, tmp_path, kind, least, most):
    tiles = {path.stem: (path, 0.495) for path in (data / "tissue/kather-2016" / kind).iterdir()}
    cells = pd.concat(result.cells for result in analyze_all(tmp_path, tiles).values())
    assert least <= share(cells, "lymphocyte", "plasma") < most
