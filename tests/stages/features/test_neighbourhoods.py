import subprocess
import sys

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES, MODEL_MEASURE_NAMES
from pathotyper.stages.features.neighbourhoods import describe_neighbourhoods
from pathotyper.stages.features.visibility import visible_shares
from tests.support.patterns import scatter

EVERYWHERE = shapely.box(-1e5, -1e5, 1e5, 1e5)
ANGLE = MEASURE_NAMES.index("feret_angle_deg")


def measures_for(centres, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.gamma(3, 2, (len(centres), len(MEASURE_NAMES)))
    values[:, ANGLE] = rng.uniform(0, 180, len(centres))
    return values


def describe(centres, measures=None, seen=EVERYWHERE, names=CONTEXT_NAMES):
    measures = measures_for(centres) if measures is None else measures
    return describe_neighbourhoods(centres, measures, len(centres), seen, names).values


def named(row):
    return dict(zip(CONTEXT_NAMES, row, strict=True))


def linearity(points):
    minor, major = np.linalg.eigvalsh(np.cov(points.T))
    return 1 - minor / major


def test_there_are_793_features_and_the_model_reads_all_but_the_absolute_angle():
    assert len(set(MEASURE_NAMES + CONTEXT_NAMES)) == 793
    assert set(MEASURE_NAMES) - set(MODEL_MEASURE_NAMES) == {"feret_angle_deg"}


def test_names_are_read_without_loading_the_compiler():
    code = "import sys, pathotyper.features; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("radius", [26, 52])
def test_features_agree_with_a_direct_calculation(radius):
    centres = np.random.default_rng(1).uniform(0, 140, (380, 2))
    measures = measures_for(centres)
    measures[50::7, 0] = np.nan
    for cell, row in enumerate(describe(centres, measures)[:25]):
        distances = np.hypot(*(centres - centres[cell]).T)
        within = [i for i in np.argsort(distances)[1:] if distances[i] < radius]
        nearest, own = within[:100], measures[cell, 0]
        sample = measures[nearest, 0][~np.isnan(measures[nearest, 0])]
        chain, rest = [cell], list(nearest)
        while rest and len(chain) < 30:
            chain.append(rest.pop(np.hypot(*(centres[rest] - centres[chain[-1]]).T).argmin()))
        edges = sample.min() + np.ptp(sample) * np.arange(9) / 7.999
        axis = stats.circmean(measures[nearest, ANGLE], high=180)
        turns = np.abs(measures[nearest, ANGLE] - axis)
        expected = {
            "area_um2_mean": sample.mean(),
            "area_um2_sd": stats.tstd(sample),
            "area_um2_skew": stats.skew(sample),
            "area_um2_kurtosis": stats.kurtosis(sample),
            "area_um2_zscore": stats.zmap(own, sample, ddof=1).item(),
            "area_um2_difference": (own - sample.mean()) / (own + sample.mean()),
            "area_um2_iqr": stats.iqr(sample),
            "area_um2_sem": stats.tstd(sample) / np.sqrt(len(nearest)),
            "area_um2_entropy": stats.entropy(np.histogram(sample, edges)[0], base=2),
            "relative_angle_deg_mean": np.minimum(turns, 180 - turns).mean(),
            "count": len(within),
            "mean_distance_um": distances[within].mean(),
            "inverse_distance_sum": (1 / np.maximum(distances[within], 1)).sum(),
            "linearity": linearity(centres[[cell, *nearest]]),
            "chain_length_um": distances[chain[-1]],
            "chain_linearity": linearity(centres[chain]),
            "chain_hull_um2": shapely.MultiPoint(centres[chain]).convex_hull.area,
        }
        found = {name: named(row)[f"within{radius}um_{name}"] for name in expected}
        assert found == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(("degrees", "mirror"), [(90, 1), (37, 1), (0, -1), (200, -1)])
@pytest.mark.parametrize("per_mm2", [1000, 15_000])
def test_no_column_changes_when_a_field_is_turned_or_mirrored(degrees, mirror, per_mm2):
    field = shapely.box(0, 0, 200, 130)
    centres = scatter(field, per_mm2, seed=2)
    measures = measures_for(centres)
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def move(xy):
        return (xy * [1, mirror]) @ np.array([[c, s], [-s, c]]) + 300

    moved = measures.copy()
    moved[:, ANGLE] = (mirror * measures[:, ANGLE] + degrees) % 180
    after = describe(move(centres), moved, shapely.transform(field, move))
    np.testing.assert_allclose(after, describe(centres, measures, field), rtol=1e-4, atol=1e-4)


def test_ties_on_a_lattice_do_not_depend_on_the_order_of_cells():
    centres = 6.0 * np.indices((22, 22)).reshape(2, -1).T
    measures = measures_for(centres)
    order = np.random.default_rng(0).permutation(len(centres))
    shuffled = describe(centres[order], measures[order])
    np.testing.assert_array_equal(shuffled, describe(centres, measures)[order])


def test_a_column_is_the_same_alone_as_among_all():
    centres = scatter(shapely.box(0, 0, 100, 100), 6000, seed=0)
    everything = describe(centres)
    for place in [*range(9), *range(45, 54), *range(745, 752)]:
        alone = describe(centres, names=[CONTEXT_NAMES[place]])
        np.testing.assert_array_equal(alone[:, 0], everything[:, place])


def test_a_lone_cell_has_no_neighbours_and_no_statistics():
    found = named(describe(np.array([[5.0, 5.0]]))[0])
    assert found["within52um_count"] == found["within52um_chain_hull_um2"] == 0
    assert np.isnan([found["within52um_area_um2_mean"], found["within52um_linearity"]]).all()


@pytest.mark.parametrize("gap_um", [0, 6])
def test_a_70_um_field_gives_the_spacing_of_the_whole_slide(gap_um):
    kinds = "count", "mean_distance_um", "inverse_distance_sum", "area_um2_sem"
    names = [f"within{radius}um_{kind}" for radius in (26, 52) for kind in kinds]
    centres = scatter(shapely.box(-60, -60, 1110, 1110), 7000, seed=4, gap_um=gap_um)
    measures = measures_for(centres)
    whole, cropped = describe(centres, measures, names=names), []
    for corner in 70 * np.indices((15, 15)).reshape(2, -1).T:
        field = shapely.box(*corner, *corner + 70)
        inside = shapely.contains_xy(field, *centres.T)
        cropped.append(describe(centres[inside], measures[inside], field, names))
    expected = np.nanmean(whole[((centres > 0) & (centres < 1050)).all(axis=1)], axis=0)
    assert np.nanmean(np.concatenate(cropped), axis=0) == pytest.approx(expected, rel=0.03)


@given(st.integers(0, 10_000))
def test_visible_share_of_a_circle_agrees_with_shapely(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 100, (5, 2))), 25, quad_segs=2)
    seen = shapely.union_all(discs[1:]).difference(discs[0].buffer(-15))
    centres = np.r_[rng.uniform(0, 100, (2, 2)), shapely.get_coordinates(seen)[:1]]
    radii = np.array([3.0, 20, 51])
    circles = shapely.boundary(
        shapely.buffer(shapely.points(centres)[:, None], radii, quad_segs=256)
    )
    expected = shapely.length(shapely.intersection(circles, seen)) / shapely.length(circles)
    assert visible_shares(centres, radii, seen) == pytest.approx(expected, abs=2e-3)
