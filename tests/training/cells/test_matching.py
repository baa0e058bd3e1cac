import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.annotations import Annotation
from pathotyper.geometry import PixelSize
from pathotyper.training.cells.site.matching import NONE, as_marks, match_marks

# Ten nuclei of radius 3 µm in a row, 20 µm apart. A pixel is 0.5 µm.
CENTRES = np.array([[20.0 * index, 0] for index in range(10)])
OUTLINES = shapely.buffer(shapely.points(CENTRES), 3)


def match(*marks):
    shapes, types = zip(*marks, strict=True)
    shapes = [each if isinstance(each, Annotation) else Annotation(each) for each in shapes]
    return match_marks(as_marks(shapes, np.array(types), PixelSize(0.5, 0.5)), OUTLINES, CENTRES)


def detected(types):
    """As QuPath exports the cells that a program found."""
    return [(Annotation(click(n).buffer(6), None, "detection"), t) for n, t in enumerate(types)]


def click(index, off_px=0):
    return shapely.Point(40 * index, off_px)


def around(first, last):
    return shapely.box(40 * first - 20, -60, 40 * last + 20, 60)


def test_points_and_outlines_label_one_nucleus_each():
    both = shapely.MultiPoint([click(0), click(1, off_px=9)])
    line = shapely.LineString([(150, 0), (170, 0)])
    found = match((both, 0), (click(2).buffer(14), 1), (click(3, off_px=11), 2), (line, 3))
    assert found.labels.tolist() == [0, 0, 1, *[NONE] * 7]
    assert found.missed.types.tolist() == [2, 3]
    assert not found.unbiased.any()


def test_the_nearer_of_two_marks_takes_the_nucleus():
    found = match((click(0, off_px=4), 0), (click(0, off_px=1), 1))
    assert (found.labels[0], found.missed.types.tolist()) == (1, [0])


def test_a_typed_area_labels_its_nuclei_but_for_exceptions():
    found = match((around(0, 5), 0), (around(0, 1), 1), (click(5), 2), (around(20, 22), 3))
    assert found.labels.tolist() == [1, 1, 0, 0, 0, 2, *[NONE] * 4]
    assert found.missed.types.tolist() == [3]
    assert not found.unbiased.any()


def test_only_a_fully_labelled_region_is_an_unbiased_sample():
    clicks = [(click(index), 0) for index in (0, 1, 2, 4, 6, 8)]
    found = match((around(0, 2), NONE), (around(3, 9), 1), *clicks)
    assert np.flatnonzero(found.unbiased).tolist() == [0, 1, 2]
    assert 1 not in found.labels


def test_a_fully_labelled_image_needs_no_region():
    assert match(*((click(index), 0) for index in range(9))).unbiased.sum() == 9


def test_cells_picked_among_unclassified_detections_are_no_random_sample():
    found = match(*detected([0, 1, 1, *[NONE] * 7]), (around(0, 9), NONE))
    assert found.labels.tolist() == [0, 1, 1, *[NONE] * 7]
    assert not found.unbiased.any()


def test_unclassified_detections_hide_no_drawn_mark():
    found = match(*detected([NONE] * 10), (click(0, off_px=3), 1), (around(5, 9), 2))
    assert found.labels.tolist() == [1, *[NONE] * 4, *[2] * 5]


def test_a_programs_calls_yield_to_a_click_and_are_random_only_in_a_drawn_region():
    calls, tissue = detected([0] * 10), (around(0, 9), 2)
    found = match(*calls, tissue, (click(9, off_px=3), 1), (around(0, 3), NONE))
    assert found.labels.tolist() == [*[0] * 9, 1]
    assert np.flatnonzero(found.unbiased).tolist() == [0, 1, 2, 3]
    assert not len(found.missed.types)


def test_what_is_ignored_is_cut_out_of_a_typed_area():
    ignored = [(Annotation(shape, "Ignore*"), NONE) for shape in (click(0), around(3, 9))]
    assert match((around(0, 4), 1), *ignored).labels.tolist() == [NONE, 1, 1, *[NONE] * 7]


@given(st.lists(st.tuples(st.integers(-20, 120), st.integers(-15, 15)), min_size=1, max_size=12))
def test_each_point_either_labels_a_near_nucleus_or_is_missed(places):
    found = match(*((shapely.Point(place), number) for number, place in enumerate(places)))
    hits = np.flatnonzero(found.labels != NONE)
    assert sorted([*found.labels[hits], *found.missed.types]) == list(range(len(places)))
    apart_um = np.linalg.norm(np.array(places)[found.labels[hits]] / 2 - CENTRES[hits], axis=1)
    assert (apart_um <= 5).all()
