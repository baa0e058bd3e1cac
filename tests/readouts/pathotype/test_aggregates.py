"""Simulated nuclei, as many and as large as those of the atlas's follicles and infiltrates."""

import numpy as np
import pytest
import shapely

from pathotyper.readouts.pathotype.aggregates import find_aggregates
from tests.support.patterns import disc, landscape, modulated, scatter

FOLLICLE = {"per_mm2": 21_000, "area_um2": 18, "lymphocytes": 0.85}
STROMA = {"per_mm2": 4000, "area_um2": 22, "lymphocytes": 0.1}
INFILTRATE = {"per_mm2": 14_000, "area_um2": 19, "lymphocytes": 0.45}
EPITHELIUM = {"per_mm2": 17_000, "area_um2": 30, "lymphocytes": 0.05}


def found_in(fragment, *regions, rest=STROMA):
    """Each region is an area and its kind of tissue."""
    regions += ((fragment - shapely.union_all([area for area, _ in regions]), rest),)
    centres, areas, called = [], [], []
    for seed, (area, kind) in enumerate(each for each in regions if each[0].area):
        centres.append(scatter(area & fragment, kind["per_mm2"], seed, gap_um=4))
        areas.append(np.full(len(centres[-1]), kind["area_um2"]))
        called.append(np.random.default_rng(seed).random(len(areas[-1])) < kind["lymphocytes"])
    return find_aggregates(*map(np.concatenate, (centres, areas, called)), fragment)


@pytest.mark.parametrize(
    "change",
    [{}, {"per_mm2": 12_000, "area_um2": 30}, {"lymphocytes": 0.4}],
    ids=["plain", "large cells", "most mistyped"],
)
@pytest.mark.parametrize(("radial_count", "grade"), [(8, 1), (14, 2), (26, 3)])
def test_nodule_is_graded_as_its_radius_says(radial_count, grade, change):
    kind = FOLLICLE | change
    radius_um = radial_count / np.sqrt(kind["per_mm2"] / 1e6)
    (found,) = found_in(disc(600, 100, 50), (disc(radius_um, 300, 0), kind))
    assert found.grade == grade
    assert found.radius_um == pytest.approx(radius_um, rel=0.25)
    assert found.centre_um == pytest.approx((300, 0), abs=0.2 * radius_um)
    assert found.outline_um.is_valid
    assert found.outline_um.area == pytest.approx(np.pi * radius_um**2, rel=0.25)


@pytest.mark.parametrize("fragment", [disc(250), disc(290), disc(600, 350)])
def test_nodule_that_fills_a_fragment_or_touches_its_edge_keeps_its_size(fragment):
    (found,) = found_in(fragment, (disc(250), FOLLICLE))
    assert found.radial_count == pytest.approx(250 * 0.021**0.5, rel=0.1)


def test_germinal_centre_and_vessel_are_part_of_the_nodule():
    centre, lumen = disc(130, 60), disc(50, -170)
    blasts = {"per_mm2": 13_000, "area_um2": 27, "lymphocytes": 0.1}
    (found,) = found_in(disc(600) - lumen, (disc(300) - centre, FOLLICLE), (centre, blasts))
    assert found.radius_um == pytest.approx(300, rel=0.1)


def test_ring_of_lymphocytes_does_not_take_in_the_stroma_that_it_surrounds():
    found = found_in(disc(500), (disc(400) - disc(290), FOLLICLE))
    assert {each.grade for each in found} == {1}


@pytest.mark.parametrize("bridge_um", [0, 110], ids=["apart", "joined"])
def test_two_nodules_are_listed_largest_first(bridge_um):
    both = (
        disc(110, -200)
        | disc(170, 200)
        | shapely.box(-200, -bridge_um / 2, 200, bridge_um / 2).buffer(0)
    )
    assert [each.grade for each in found_in(disc(850), (both, FOLLICLE))] == [3, 2]


def test_outline_does_not_follow_strands_between_glands():
    strands = [shapely.box(-600, at, 600, at + 30) for at in range(-600, 600, 150)]
    lace = shapely.union_all([*strands, *(shapely.transform(s, np.fliplr) for s in strands)])
    (found,) = found_in(disc(600), (lace | disc(150), FOLLICLE))
    assert found.outline_um.area < 1.7 * disc(150).area


def test_nodule_stands_out_of_a_heavy_infiltrate():
    (found,) = found_in(disc(500), (disc(100), FOLLICLE), rest=INFILTRATE)
    assert found.grade == 2


@pytest.mark.parametrize("kind", [INFILTRATE, EPITHELIUM], ids=["infiltrate", "epithelium"])
@pytest.mark.parametrize("radius_um", [150, 700], ids=["patch", "sheet"])
def test_other_crowded_tissue_is_no_aggregate(kind, radius_um):
    assert found_in(disc(700), (disc(radius_um), kind)) == []


def test_small_patch_of_grazed_epithelium_is_no_aggregate():
    grazed = FOLLICLE | {"area_um2": 22, "lymphocytes": 0.23}
    assert found_in(disc(400), (disc(58), grazed)) == []


@pytest.mark.parametrize("per_mm2", [10_000, 13_000, 16_000])
def test_uneven_infiltrate_makes_no_aggregate_of_its_peaks(per_mm2):
    hills, fragment = landscape(0, 80), disc(900)
    centres = modulated(fragment, lambda p: per_mm2 * (1 + 0.12 * hills(p)), 25_000, 0)
    called = np.arange(len(centres)) % 2 == 0
    assert find_aggregates(centres, np.full(len(centres), 18), called, fragment) == []


def test_cluster_of_too_few_cells_is_no_aggregate():
    assert found_in(disc(400), (disc(30), FOLLICLE)) == []
    assert find_aggregates(np.empty((0, 2)), np.empty(0), np.empty(0, bool), disc(900)) == []
