"""A real whole slide, against the description that comes with it."""

import math

import pytest

from tests.support.analyses import analyze_all

FOLLICLE_PX = (10_100, 12_100)


@pytest.fixture(scope="module")
def report(data, tmp_path_factory):
    slides = {"colon": (data / "atlas" / "colon-biopsy.tif", 0.526)}
    return analyze_all(tmp_path_factory.mktemp("colon"), slides)["colon"].report


def test_pieces_are_fragments_and_crumbs_are_not(report):
    assert 9 <= report["quality"]["distinct_fragments"] <= len(report["fragments"]) <= 12


def test_glands_are_not_fat(report):
    assert report["provenance"]["slides"][0]["areas_mm2"]["fat"] < 0.3


def test_follicle_is_an_aggregate_and_diffuse_infiltrate_is_not(report):
    large = [each for each in report["aggregates"]["items"] if each["grade"] >= 2]
    assert len(large) in (1, 2)
    assert large[0]["grade"] == 3
    assert all(math.dist((each["x"], each["y"]), FOLLICLE_PX) < 1500 for each in large)
