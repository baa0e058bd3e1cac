"""The three pathotypes with default settings, on real tissue that is arranged as each."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.mosaics import MPP, RECIPES, build_mosaic, tiled_synovium
from tests.support.analyses import analyze_all

MOSAICS = ("macrophages", "scattered-lymphocytes", "grade-2-in-infiltrate")


@pytest.fixture(scope="module")
def reports(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pathotypes")
    images = {name: np.hsplit(build_mosaic(data, RECIPES[name], 100), 2)[0] for name in MOSAICS}
    images["synovium"] = tiled_synovium(data)
    for name, image in images.items():
        Image.fromarray(image).save(folder / f"{name}.tif")
    slides = {name: (folder / f"{name}.tif", MPP) for name in images}
    return {name: result.report for name, result in analyze_all(folder, slides).items()}


def test_quiet_synovium_is_pauci_immune(reports):
    assert reports["synovium"]["pathotype"] == "pauci_immune"


@pytest.mark.parametrize("name", MOSAICS)
def test_rule_gives_the_pathotype_that_a_mosaic_was_built_as(reports, name):
    assert reports[name]["aggregates"]["call"] == RECIPES[name].pathotype
