import numpy as np
import pytest
import shapely

from pathotyper.readouts.pathotype.aggregates import find_aggregates
from tests.support.patterns import disc, modulated, scatter


def detected(centres, recall):
    return centres[np.random.default_rng(0).random(len(centres)) < recall]


def lymphoid(region, per_mm2, seed):
    """Even tissue or, for "patchy", 75 µm squares of 7,000 to 19,000 cells per mm²."""
    if per_mm2 != "patchy":
        return scatter(region, per_mm2, seed)
    patches = np.random.default_rng(seed).uniform(7000, 19_000, (64, 64))
    return modulated(region, lambda p: patches[tuple((p // 75).astype(int).T)], 19_000, seed)


def found_in(fragment, region, per_mm2, stroma_per_mm2=1000, seed=0):
    stroma = scatter(fragment.difference(region), stroma_per_mm2, seed + 1000)
    centres = np.r_[lymphoid(region, per_mm2, seed), stroma]
    return find_aggregates(detected(centres, 0.8), fragment, 0.8)


@pytest.mark.parametrize("stroma_per_mm2", [200, 3000])
@pytest.mark.parametrize("per_mm2", [9000, 12_000, 19_000, "patchy"])
@pytest.mark.parametrize(("radial_count", "grade"), [(8, 1), (14, 2), (26, 3)])
def test_disc_is_graded_as_its_radius_says(radial_count, grade, per_mm2, stroma_per_mm2):
    radius_um = radial_count / np.sqrt((13_000 if per_mm2 == "patchy" else per_mm2) / 1e6)
    (found,) = found_in(disc(900, 100, 50), disc(radius_um, 300, 0), per_mm2, stroma_per_mm2)
    assert found.grade == grade
    assert found.radius_um == pytest.approx(radius_um, rel=0.25)
    assert found.centre_um == pytest.approx((300, 0), abs=0.25 * radius_um)
    assert found.outline_um.is_valid
    assert found.outline_um.contains(disc(0.5 * radius_um, 300, 0))


@pytest.mark.parametrize("stroma_per_mm2", [200, 3000])
@pytest.mark.parametrize(("radial_count", "grade", "least"), [(8, 1, 12), (14, 2, 19), (26, 3, 20)])
def test_loosest_lymphoid_tissue_is_graded_in_most_draws(
    radial_count, grade, least, stroma_per_mm2
):
    region = disc(radial_count / 0.007**0.5)
    draws = [found_in(disc(700), region, 7000, stroma_per_mm2, seed) for seed in range(20)]
    assert sum([each.grade for each in found] == [grade] for found in draws) >= least


@pytest.mark.parametrize("per_mm2", [8000, 19_000, "patchy"])
@pytest.mark.parametrize("fragment", [disc(290), disc(1000, 750)], ids=["filling", "at the edge"])
def test_disc_that_fills_a_fragment_or_touches_its_edge_keeps_its_size(fragment, per_mm2):
    (found,) = found_in(fragment, disc(250), per_mm2)
    expected = 250 * np.sqrt((13_000 if per_mm2 == "patchy" else per_mm2) / 1e6)
    assert found.radial_count == pytest.approx(expected, rel=0.12)


def test_fragment_that_is_all_lymphoid_is_one_aggregate():
    (found,) = find_aggregates(scatter(disc(300), 16_000, 0), disc(300), 1)
    assert found.radial_count == pytest.approx(300 * 0.016**0.5, abs=2)


@pytest.mark.parametrize("lumen", [False, True], ids=["germinal centre", "vessel"])
def test_a_hole_does_not_shrink_the_circle(lumen):
    hole = disc(80, 40)
    fragment = disc(900).difference(hole) if lumen else disc(900)
    (found,) = found_in(fragment, disc(200).difference(hole), 12_000)
    assert found.radius_um == pytest.approx(200, rel=0.1)


def test_band_under_the_surface_is_graded_by_its_width():
    (found,) = found_in(disc(1000), disc(1000).difference(disc(890)), 13_000)
    assert found.grade == 1
    assert np.hypot(*found.centre_um) > 890


def test_separate_aggregates_are_listed_largest_first():
    found = found_in(disc(900), disc(70, -400).union(disc(130, 400)), 13_000)
    assert [aggregate.grade for aggregate in found] == [2, 1]


def test_aggregate_stands_out_of_a_heavy_infiltrate():
    (found,) = found_in(disc(900), disc(110), 19_000, stroma_per_mm2=7000)
    assert found.grade == 2


def test_cluster_of_too_few_cells_is_no_aggregate():
    assert found_in(disc(900), disc(30), 15_000) == []
    assert find_aggregates(np.empty((0, 2)), disc(900), 0.8) == []


@pytest.mark.parametrize(("found", "recall"), [(1, 1), (0.8, 0.8), (1, 0.8)])
@pytest.mark.parametrize(("per_mm2", "gap_um"), [(4000, 0), (6000, 0), (8000, 0), (8000, 6)])
def test_random_infiltrate_makes_no_aggregate(per_mm2, gap_um, found, recall):
    for seed, area_mm2 in enumerate([0.25] * 6 + [1, 1, 4, 4 if gap_um else 20]):
        fragment = shapely.box(0, 0, 1000 * area_mm2**0.5, 1000 * area_mm2**0.5)
        centres = detected(scatter(fragment, per_mm2, seed, gap_um), found)
        assert find_aggregates(centres, fragment, recall) == []
