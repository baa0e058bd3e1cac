import json

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pathotyper.geometry import PixelSize
from pathotyper.stages.nuclei.tracing import trace_outlines
from pathotyper.stages.reporting.rings import Rings, slide_rings

STEPS = st.integers(0, 12) | st.integers(0, 100_000_000)
RINGS = st.lists(st.lists(st.tuples(STEPS, STEPS), min_size=3, max_size=6), min_size=1, max_size=5)


@settings(deadline=None)
@given(RINGS, st.integers(1, 3))
def test_text_and_wkb_hold_exactly_the_given_polygons(steps, decimals):
    rings = Rings(np.concatenate(steps), np.cumsum([0, *map(len, steps)]), decimals)
    closed = [(np.array([*ring, ring[0]]) / 10**decimals).tolist() for ring in steps]
    assert [json.loads(b"[%b]" % text) for text in rings.texts()] == closed
    assert rings.wkb() == [shapely.Polygon(ring).wkb for ring in closed]


@pytest.mark.parametrize(
    ("size_um", "step_px"),
    [((0.17, 0.17), 0.1), ((0.5, 0.5), 0.1), ((0.25, 0.504), 0.01), ((1.1, 1.1), 0.01)],
)
def test_rounding_never_makes_a_traced_outline_invalid_or_moves_it(size_um, step_px):
    # Pixels that are barely nuclear put every vertex as near to their centres as it can be.
    nuclear = np.random.default_rng(0).random((150, 150)) < 0.5
    count, labels = cv2.connectedComponents(nuclear.view(np.uint8), connectivity=4)
    traced = trace_outlines(labels, count - 1, np.float32(0.501) * nuclear, 0.5)
    outlines_um = traced._replace(vertices=(traced.vertices + 4096) * 0.5)

    polygons = shapely.from_wkb(slide_rings(outlines_um, PixelSize(*size_um), 0.5).wkb())

    assert shapely.is_valid(polygons).all()
    exact_px = shapely.get_coordinates(outlines_um.polygons()) / size_um
    assert np.abs(shapely.get_coordinates(polygons) - exact_px).max() <= step_px / 2 + 1e-9
