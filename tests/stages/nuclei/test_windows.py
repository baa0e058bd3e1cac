from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from pathotyper.geometry import Box
from pathotyper.stages.nuclei.windows import cover, infer, tile


@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40))).filter(np.any))
def test_boxes_cover_every_wanted_square_once(wanted):
    times = np.zeros(wanted.shape, dtype=int)
    for left, top, right, bottom in cover(wanted, (160, 320)):
        times[top // 16 - 20 : bottom // 16 - 20, left // 16 - 10 : right // 16 - 10] += 1
    assert (times[wanted] == 1).all()
    assert times.max() == 1


@given(arrays(bool, st.tuples(st.integers(1, 80), st.integers(1, 80))).filter(np.any))
def test_tiles_are_alike_and_cover_every_wanted_square(wanted):
    covered, boxes = np.zeros(wanted.shape, dtype=bool), tile(wanted, (0, 0))
    for left, top, right, bottom in boxes:
        covered[top // 16 : bottom // 16, left // 16 : right // 16] = True
    assert covered[wanted].all()
    assert len({(box.width, box.height) for box in boxes}) == 1
    whole = Box(0, 0, 16 * wanted.shape[1], 16 * wanted.shape[0])
    assert all(box.clipped_to(whole) == box for box in boxes)


def test_glass_between_two_fragments_is_left_out():
    wanted = np.zeros((64, 64), dtype=bool)
    wanted[:10, :12] = wanted[50:, 40:] = True
    assert sorted(cover(wanted, (0, 0))) == [Box(0, 0, 192, 160), Box(640, 800, 1024, 1024)]


def test_pieces_join_into_the_maps_of_one_pass():
    def blur(image):
        blurred = ndimage.uniform_filter(image[..., 0].astype(np.float32), 21, mode="constant")
        return blurred, -blurred, np.stack([blurred, 2 * blurred]), blurred[::4, ::4, None]

    network = partial(map, blur)
    held = Box(-48, -48, 304, 304)
    pixels = np.random.default_rng(0).integers(0, 256, (352, 352, 3), dtype=np.uint8)
    boxes = [Box(0, 0, 128, 256), Box(128, 0, 256, 64)]
    maps, whole = infer(network, pixels, held, boxes)
    at_once, _ = infer(network, pixels, held, [Box(0, 0, 256, 256)])
    assert whole == Box(-32, -32, 288, 288)
    for box in (box.relative_to(whole) for box in boxes):
        for joined, expected in zip(maps.part(box), at_once.part(box), strict=True):
            np.testing.assert_allclose(joined, expected, atol=1e-3)
