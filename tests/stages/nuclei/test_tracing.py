import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.measure import find_contours

from pathotyper.stages.nuclei.tracing import centroids, trace_outlines


def soft_disc(x, y, radius, side=40):
    """The share of each pixel that a disc covers."""
    fine = (np.arange(side * 16) + 0.5) / 16
    inside = np.hypot(fine - x, fine[:, None] - y) <= radius
    return inside.reshape(side, 16, side, 16).mean(axis=(1, 3), dtype=np.float32)


@pytest.mark.parametrize("radius", [4.0, 6.3, 12.0])
def test_outline_of_a_disc_has_its_area_and_centre(radius):
    cover = soft_disc(20.3, 17.8, radius)
    outlines = trace_outlines((cover >= 0.5).astype(np.int32), 1, cover, 0.5)
    assert outlines.polygons()[0].area == pytest.approx(np.pi * radius**2, rel=0.03)
    assert centroids(outlines)[0] == pytest.approx([20.3, 17.8], abs=0.05)


def test_outline_agrees_with_marching_squares():
    cover = ndimage.gaussian_filter(np.maximum(soft_disc(15, 15, 6), soft_disc(23, 20, 5)), 1)
    ours = trace_outlines((cover >= 0.5).astype(np.int32), 1, cover, 0.5).polygons()[0]
    theirs = shapely.Polygon(find_contours(cover, 0.5)[0][:, ::-1] + 0.5)
    assert ours.hausdorff_distance(theirs) <= 0.1 + 1e-6


@given(arrays(np.float32, (9, 11), elements=st.floats(0, 1, width=32), fill=st.nothing()))
def test_any_piece_gives_a_valid_outline_around_its_own_pixels(foreground):
    labels, count = ndimage.label(foreground >= 0.5)
    outlines = trace_outlines(labels, count, foreground, 0.5)
    polygons = outlines.polygons()
    assert shapely.is_valid(polygons).all()
    y, x = np.nonzero(labels)
    assert shapely.contains_xy(polygons[labels[y, x] - 1], x + 0.5, y + 0.5).all()
    assert shapely.covered_by(polygons, shapely.box(0, 0, 11, 9)).all()
    expected = shapely.get_coordinates(shapely.centroid(polygons))
    np.testing.assert_allclose(centroids(outlines), expected, atol=1e-6)
