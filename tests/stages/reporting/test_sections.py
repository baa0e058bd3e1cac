import numpy as np
import pytest
import shapely

from pathotyper.stages.reporting.sections import group_sections
from tests.support.patterns import disc, landscape, modulated, scatter


def lobed(seed, radius_um=600, elongation=1):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    radii = radius_um * np.exp(0.2 * landscape(seed + 7, 0.5)(circle))
    return shapely.Polygon(circle * radii[:, None] * [elongation**0.5, elongation**-0.5])


def uneven(seed, scale_um=60):
    hills = landscape(seed, scale_um)
    return lambda points: 4000 * np.exp(0.5 * hills(points))


def one_aggregate(x_um):
    return lambda p: np.where(np.hypot(p[:, 0] - x_um, p[:, 1]) < 70, 13_000, 2500)


def section(outline, density, seed, warp=0.015):
    """New cells in the same pattern: turned, perhaps flipped, warped, and 5% larger or smaller."""
    rng = np.random.default_rng(seed)
    radius_um, angle = np.sqrt(outline.area / np.pi), rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    matrix = turn * [1, rng.choice([-1, 1])] * rng.choice([0.95, 1.05]) ** 0.5
    bends = [landscape(2 * seed + axis, radius_um / 2) for axis in (0, 1)]

    def move(points):
        bent = points + warp * radius_um * np.column_stack([bend(points) for bend in bends])
        return bent @ matrix + 3000 * seed

    cells = modulated(outline, density, 19_000, seed)
    return shapely.transform(outline.segmentize(30), move), move(cells)


def groups(sections):
    return group_sections(*zip(*sections, strict=True), [0] * len(sections))


@pytest.mark.parametrize("outline", [disc(300), shapely.box(0, 0, 700, 700), lobed(0)])
@pytest.mark.parametrize("degrees", [0, 90, 133])
def test_exact_copy_is_grouped_even_without_a_pattern(outline, degrees):
    cells = scatter(outline, 4000, 0)
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def flip(points):
        return points @ np.array([[c, s], [s, -c]]) + 9000

    assert groups([(outline, cells), (shapely.transform(outline, flip), flip(cells))]) == [0, 0]


def test_ribbon_of_several_pieces_is_sorted_into_them():
    pieces = [
        (lobed(1), uneven(1)),
        (lobed(2), uneven(2)),
        (lobed(3, elongation=6), uneven(3)),
        (lobed(4), one_aggregate(150)),
        (disc(600), uneven(5)),
    ]
    ribbon = [section(*piece, seed) for seed, piece in enumerate(pieces * 3)]
    assert groups(ribbon) == [0, 1, 2, 3, 4] * 3


@pytest.mark.parametrize("outline", [disc(400), shapely.box(-350, -350, 350, 350)])
def test_same_outline_with_another_interior_is_another_piece(outline):
    interiors = [*map(uneven, range(8)), one_aggregate(0), one_aggregate(200)]
    interiors += [lambda points: 4000] * 8
    sections = [section(outline, density, seed, warp=0) for seed, density in enumerate(interiors)]
    assert groups(sections) == list(range(18))


def test_same_interior_in_another_outline_is_another_piece():
    outlines = [disc(500), shapely.box(-600, -330, 600, 330)]
    assert groups([(each, modulated(each, uneven(0), 19_000, 0)) for each in outlines]) == [0, 1]


def ribbon_of_two(neighbour_again):
    """A plain match 6 mm long, and beside it one neighbour as given in each section."""
    (outline, density), neighbour = (lobed(1), uneven(1)), lobed(8, 400, elongation=3)
    first = [(outline, modulated(outline, density, 19_000, 0))]
    second = [(outline, modulated(outline, density, 19_000, 1))]
    first.append(shifted((neighbour, scatter(neighbour, 4000, 2)), 0, 2000))
    second += [shifted((part, scatter(part, 4000, 3)), 100, 2100) for part in neighbour_again]
    return [*first, *(shifted(each, 6000, 0) for each in second)]


def shifted(piece, *by_um):
    return shapely.transform(piece[0], lambda points: points + by_um), piece[1] + by_um


def test_piece_without_a_pattern_is_matched_by_its_place_in_the_ribbon():
    ribbon = ribbon_of_two([lobed(8, 400, elongation=3)])
    assert groups(ribbon) == [0, 1, 0, 1]
    assert groups(ribbon[1::2]) == [0, 1]
    assert groups([*ribbon[:3], shifted(ribbon[3], 0, 2000)]) == [0, 1, 0, 3]


def test_piece_that_is_torn_in_one_section_is_still_one():
    halves = lobed(8, 400, elongation=3) - shapely.box(-30, -999, 30, 999)
    assert groups(ribbon_of_two(halves.geoms)) == [0, 1, 0, 1, 1]


def test_another_shape_in_the_expected_place_is_another_piece():
    assert groups(ribbon_of_two([lobed(8, 400, elongation=1 / 3)])) == [0, 1, 0, 3]


def test_one_repeated_core_does_not_match_the_rest_of_an_array():
    cores = [(disc(300), modulated(disc(300), uneven(n), 19_000, n)) for n in (0, 0, *range(1, 15))]
    array = [shifted(core, 1000 * (n % 4), 1000 * (n // 4)) for n, core in enumerate(cores)]
    assert groups(array) == [0, 0, *range(2, 16)]


def test_fragments_without_cells_stand_alone():
    assert groups([(disc(100), np.empty((0, 2)))] * 2) == [0, 1]
    assert group_sections([], [], []) == []


def test_specks_of_one_or_two_cells_stand_alone():
    specks = [disc(15, 100 * n) for n in range(4)]
    cells = [np.array([[100.0 * n, 0]]) for n in range(4)]
    assert group_sections(specks, cells, [0] * 4) == [0, 1, 2, 3]
