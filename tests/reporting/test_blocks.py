import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.cells import Outlines
from pathotyper.geometry import PixelSize
from pathotyper.reporting.blocks import FragmentFinder, slide_outlines
from pathotyper.workspace import Fragment


@given(st.lists(st.floats(0.001, 4), min_size=5, max_size=40), st.floats(0.1, 1.1))
def test_rounding_never_makes_an_outline_invalid_or_moves_it(radii_um, mpp):
    turns = np.linspace(0, 2 * np.pi, len(radii_um), endpoint=False)
    vertices_um = 500 + np.array(radii_um)[:, None] * np.c_[np.cos(turns), np.sin(turns)]
    outlines = Outlines(vertices_um, np.array([0, len(turns)]))
    (polygon,) = slide_outlines(outlines, PixelSize(mpp, mpp))
    assert polygon.is_valid
    assert shapely.get_coordinates(polygon)[:-1] == pytest.approx(vertices_um / mpp, abs=0.0501)


def test_cell_inside_a_fragment_is_not_given_to_a_close_neighbour():
    boxes = [shapely.box(0, 0, 100, 100), shapely.box(104, 0, 200, 100)]
    finder = FragmentFinder(
        [
            Fragment(number=number, scene=0, area_mm2=0.01, outline_wkb=box.wkb)
            for number, box in enumerate(boxes, 1)
        ]
    )
    assert finder.numbers(np.array([[99.0, 50], [105, 50], [300, 50]])).tolist() == [1, 2, 0]
