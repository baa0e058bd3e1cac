"""The starter models, on images that they never learnt from."""

import json

import pandas as pd
import pytest

from tests.analyses import analyze_all, run, share


def scores(*arguments):
    return json.loads(run("evaluate", *arguments, check=True).stdout)


def test_outlines_on_consep(data):
    consep = scores("nuclei", "--data", data)["consep"]
    assert consep["fields"] == 14
    assert consep["panoptic_quality"]["value"] >= 0.44


def test_types_on_unseen_hospitals(data):
    nucls = scores("cells", "--data", data)["nucls"]
    assert nucls["lymphocyte"]["f1"]["value"] >= 0.75
    assert nucls["plasma"]["f1"]["value"] >= 0.35


@pytest.mark.parametrize(("kind", "least", "most"), [("lympho", 0.75, 1), ("tumor", 0, 0.2)])
def test_types_in_another_source(data, tmp_path, kind, least, most):
    tiles = {path.stem: (path, 0.495) for path in (data / "tissue/kather-2016" / kind).iterdir()}
    cells = pd.concat(result.cells for result in analyze_all(tmp_path, tiles).values())
    assert least <= share(cells, "lymphocyte", "plasma") < most
