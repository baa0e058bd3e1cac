"""The aggregate rule, on fragments assembled from real tiles."""

import math

import numpy as np
import pytest
from PIL import Image

from tests.support.analyses import analyze_all

MPP = 0.495
SIDE_PX = 1350
RADII_UM = {1: 60, 2: 115, 3: 220}
"""These tiles hold about 16,000 cells per mm², so a cell for each 8 µm of radius."""


def mosaic(data, kind, seed):
    rng = np.random.default_rng(seed)
    paths = sorted((data / "tissue/kather-2016" / kind).iterdir())
    tiles = [np.array(Image.open(path).convert("RGB")) for path in paths]
    count = SIDE_PX // 150

    def tile():
        return np.rot90(tiles[rng.integers(len(tiles))], rng.integers(4))

    return np.vstack([np.hstack([tile() for _ in range(count)]) for _ in range(count)])


def fragment(data, radius_um, seed, centre_px=(675, 675)):
    y, x = np.ogrid[:SIDE_PX, :SIDE_PX]
    inside = np.hypot(x - centre_px[0], y - centre_px[1]) < radius_um / MPP
    return np.where(inside[..., None], mosaic(data, "lympho", seed), mosaic(data, "stroma", seed))


def side_by_side(*fragments):
    margins = ((100, 100), (150, 150), (0, 0))
    return np.hstack([np.pad(piece, margins, constant_values=244) for piece in fragments])


@pytest.fixture(scope="module")
def reports(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rule")
    small = fragment(data, RADII_UM[1], seed=4, centre_px=(400, 500))
    images = {
        **{f"grade-{grade}": fragment(data, radius, grade) for grade, radius in RADII_UM.items()},
        "stroma": mosaic(data, "stroma", 0),
        "tumour": mosaic(data, "tumor", 0),
        "two-pieces": side_by_side(small, fragment(data, RADII_UM[1], 5, centre_px=(700, 650))),
        "two-sections": side_by_side(small, np.rot90(small)),
    }
    for name, image in images.items():
        Image.fromarray(image).save(folder / f"{name}.tif")
    slides = {name: (folder / f"{name}.tif", MPP) for name in images}
    return {name: result.report for name, result in analyze_all(folder, slides).items()}


@pytest.mark.parametrize("grade", RADII_UM)
def test_lymphoid_tissue_in_stroma_is_graded_as_its_radius_says(reports, grade):
    aggregates = reports[f"grade-{grade}"]["aggregates"]
    (found,) = aggregates["items"]
    assert found["grade"] == grade
    assert found["radius_um"] == pytest.approx(RADII_UM[grade], rel=0.2)
    assert math.dist((found["x"], found["y"]), (675, 675)) * MPP < 0.3 * RADII_UM[grade]
    assert (aggregates["call"] == "lymphoid") == (grade > 1)


@pytest.mark.parametrize(("name", "call"), [("stroma", "pauci_immune"), ("tumour", "diffuse")])
def test_other_tissue_makes_no_aggregate(reports, name, call):
    assert reports[name]["aggregates"]["items"] == []
    assert reports[name]["aggregates"]["call"] == call


def test_stroma_alone_is_pauci_immune(reports):
    assert reports["stroma"]["pathotype"] == "pauci_immune"


@pytest.mark.parametrize(("name", "lymphoid"), [("two-pieces", True), ("two-sections", False)])
def test_two_small_aggregates_count_only_in_different_pieces(reports, name, lymphoid):
    assert [item["grade"] for item in reports[name]["aggregates"]["items"]] == [1, 1]
    assert (reports[name]["aggregates"]["call"] == "lymphoid") == lymphoid
