import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.special import ellipe
from skimage import measure

from pathotyper.analysis.cells import Outlines
from pathotyper.features import SHAPE_NAMES
from pathotyper.stages.features.shape import measure_shapes


def shapes(*rings):
    offsets = np.cumsum([0, *map(len, rings)])
    values = measure_shapes(Outlines(np.concatenate(rings), offsets))
    return [dict(zip(SHAPE_NAMES, row, strict=True)) for row in values]


def turned(points, degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[c, s], [-s, c]])


def blob(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(5, 60)
    angles = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
    return np.c_[1.5 * np.cos(angles), np.sin(angles)] * rng.uniform(2.5, 4, (count, 1))


def test_ellipse_far_from_the_origin_has_its_textbook_shape():
    t = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    (found,) = shapes(turned(np.c_[6 * np.cos(t), 3 * np.sin(t)], 30) + 50_000)
    perimeter = 24 * ellipe(0.75)
    expected = [18 * np.pi, perimeter, 72 * np.pi**2 / perimeter**2, 12, 6, 30, 2, 0.5, 1]
    assert list(found.values()) == pytest.approx(expected, rel=0.01)


@given(st.integers(0, 10_000))
def test_area_hull_and_diameters_agree_with_shapely(seed):
    rings = [blob(seed + i) + 100 * i for i in range(3)]
    for ring, found in zip(rings, shapes(*rings), strict=True):
        polygon = shapely.Polygon(ring)
        angles = np.linspace(0, np.pi, 3600)
        widths = np.ptp(ring @ [np.cos(angles), np.sin(angles)], axis=0)
        assert found["area_um2"] == pytest.approx(polygon.area)
        assert found["solidity"] == pytest.approx(polygon.area / polygon.convex_hull.area)
        assert found["feret_um"] == pytest.approx(pdist(ring).max())
        assert found["min_feret_um"] == pytest.approx(widths.min(), rel=1e-3)


def test_aspect_ratio_agrees_with_scikit_image():
    ring = blob(1)
    y, x = np.mgrid[-8:8:0.02, -8:8:0.02]
    (region,) = measure.regionprops(shapely.contains_xy(shapely.Polygon(ring), x, y).astype(int))
    expected = region.axis_major_length / region.axis_minor_length
    assert shapes(ring)[0]["aspect_ratio"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("radius_um", [2.5, 4, 8])
def test_pixel_steps_do_not_lengthen_the_perimeter(radius_um):
    y, x = np.mgrid[-10:10:0.5, -10:10:0.5]
    inside = np.hypot(x - 0.1, y - 0.2) < radius_um
    corners = np.round(np.c_[x[inside], y[inside]] * 2) / 2
    steps = shapely.union_all(shapely.box(*corners.T, *(corners + 0.5).T))
    assert steps.length > 1.2 * 2 * np.pi * radius_um
    (found,) = shapes(shapely.get_coordinates(steps)[:-1])
    assert found["perimeter_um"] == pytest.approx(2 * np.pi * radius_um, rel=0.02)


@given(st.integers(0, 10_000), st.floats(0, 360), st.booleans(), st.integers(0, 60))
def test_only_the_angle_changes_when_an_outline_is_turned(seed, degrees, mirrored, first):
    ring = blob(seed)
    moved = np.roll(turned(ring * [-1 if mirrored else 1, 1], degrees), first, axis=0) + 777
    before, after = shapes(ring, moved)
    del before["feret_angle_deg"], after["feret_angle_deg"]
    assert after == pytest.approx(before, rel=1e-6)
