import pytest
import shapely

from pathotyper.analysis import SlideInput
from pathotyper.analysis.review import DecidedArea
from pathotyper.stages.segmentation.fragments import absorb_crumbs, number_fragments


def square(x_um, y_um, side_um=1000):
    return shapely.MultiPolygon([shapely.box(x_um, y_um, x_um + side_um, y_um + side_um)])


def corners(fragments):
    return {each.number: shapely.from_wkb(each.outline_wkb).bounds[:2] for each in fragments}


def test_crumb_joins_the_nearest_fragment_or_none():
    pieces = [square(0, 0), square(1400, 0), square(1250, 0, 100), square(5000, 0, 300)]
    (kept,), (dust,) = absorb_crumbs([pieces]), absorb_crumbs([pieces, [square(0, 0, 60)]])[1:]
    assert [piece.area for piece in kept] == [1000**2, 1000**2 + 100**2]
    assert dust == []


def test_excluded_crumb_stays_apart_from_the_tissue_that_counts():
    counted = [square(0, 0), square(3100, 1100, 70)]
    excluded = [square(1050, 0, 100), square(6000, 0, 200), square(3000, 0), square(4050, 0, 50)]
    outline_wkb = shapely.union_all(excluded).wkb
    area = DecidedArea(slide=0, scene=1, decision="excluded", outline_wkb=outline_wkb)
    other, own = absorb_crumbs([counted + excluded] * 2, [area])
    assert sorted(piece.area for piece in own) == [100**2, 200**2, 1000**2, 1000**2 + 50**2]
    assert len(other) == 2


@pytest.mark.parametrize("sides_um", [(100, 200), (500, 5000)])
def test_piece_is_no_crumb_among_its_like_or_when_a_forceps_could_take_it(sides_um):
    pieces = [square(10_000 * n, 0, side_um) for n, side_um in enumerate(sides_um)]
    assert absorb_crumbs([pieces]) == [pieces]


def test_numbers_run_along_rows_that_are_not_level():
    places = [(0, 600), (2000, 0), (4000, 200), (100, 2000), (2100, 2300), (3900, 1900)]
    fragments = number_fragments([[square(*place) for place in sorted(places)], [square(0, 0)]])
    assert corners(fragments) == dict(enumerate([*places, (0, 0)], 1))


def test_numbers_stay_with_their_tissue_from_region_to_region():
    slide, whole = SlideInput(sha256="0"), [square(2000 * n, 0) for n in range(4)]
    found = number_fragments([whole[1:]])

    slide = slide.with_region(b"halves the last", found)
    found = number_fragments([[square(6000, 0, 300), square(6400, 0, 600)]], slide.numbered)
    assert corners(found) == {3: (6400, 0), 4: (6000, 0)}

    found = number_fragments([whole], slide.with_region(None, found).numbered)
    assert corners(found) == {1: (2000, 0), 2: (4000, 0), 3: (6000, 0), 5: (0, 0)}
