import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely.affinity import rotate

from pathotyper.readouts.marrow.cores import find_cores


def core(row, column, pitch_um=1400, nudge_um=(0, 0)):
    return shapely.Point(column * pitch_um + nudge_um[0], row * pitch_um + nudge_um[1]).buffer(500)


@given(st.integers(0, 999), st.floats(-12, 12), st.integers(1250, 2200))
def test_cores_keep_their_names_on_a_tilted_array_with_gaps(seed, degrees, pitch_um):
    rng = np.random.default_rng(seed)
    places = [(r, c) for r, c in np.ndindex(5, 8) if c != 4 and (r == c or rng.random() < 0.85)]
    cores = [core(*place, pitch_um, rng.uniform(-60, 60, 2)) for place in places]
    found = find_cores([rotate(each, degrees, origin=(0, 0)) for each in cores])
    assert found == {f"{'ABCDE'[r]}{c + 1}": [i] for i, (r, c) in enumerate(places)}


def test_a_torn_core_is_one_sample_and_debris_is_none():
    halves = core(1, 1).difference(shapely.box(1300, 0, 1500, 9000)).geoms
    debris = shapely.Point(-1400, 0).buffer(40)
    found = find_cores([core(0, 0), core(0, 1), core(1, 0), *halves, debris])
    assert found == {"A1": [0], "A2": [1], "B1": [2], "B2": [3, 4]}


def test_cores_that_touch_are_left_out_and_never_mixed():
    touching = core(0, 0) | core(0, 1) | shapely.box(0, -50, 1400, 50)
    assert find_cores([touching, core(1, 0), core(1, 1), core(1, 2)]) == {
        "B1": [1],
        "B2": [2],
        "B3": [3],
    }


def test_trephines_and_single_fields_are_no_array():
    assert find_cores([shapely.box(0, y, 9000, y + 1800) for y in (0, 3000, 6000)]) == {}
    assert find_cores([core(0, 0)]) == find_cores([]) == {}
