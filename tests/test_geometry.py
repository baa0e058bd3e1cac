import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.geometry import STRIDE_PX, Block, Box, Extent, Grid, PixelSize

sizes = st.builds(PixelSize, st.floats(0.1, 1.1), st.floats(0.1, 1.1))
extents = st.builds(Extent, st.integers(1, 900), st.integers(1, 900), sizes)
boxes = st.builds(Box, *[st.integers(0, 12)] * 4)


@given(extents, st.sampled_from([256, 272, 1024]))
def test_cores_cover_each_pixel_of_a_scene_once_and_lie_on_the_stride(extent, block_px):
    grid, scene = Grid(0.5, block_px, 48), extent.box_at(0.5)
    times = np.zeros((scene.height, scene.width), dtype=int)
    for place in np.ndindex(grid.shape(extent)):
        frame = grid.frame(Block(0, *place), extent)
        assert not np.any(np.array([frame.core, frame.padded]) % STRIDE_PX)
        assert frame.core.clipped_to(scene).area
        times[frame.core.slices_in(scene)] += 1
    assert (times == 1).all()


@given(boxes, boxes)
def test_clipping_keeps_the_pixels_that_two_boxes_share(first, second):
    def pixels(box):
        return {(x, y) for x in range(box.left, box.right) for y in range(box.top, box.bottom)}

    shared = first.clipped_to(second)
    assert pixels(shared) == pixels(first) & pixels(second)
    assert shared.area == len(pixels(shared))


def test_a_point_goes_from_a_block_to_the_slide():
    extent = Extent(20_000, 20_000, PixelSize(0.25, 0.2))
    frame = Grid(0.5, 1024, 48).frame(Block(0, row=1, column=2), extent)
    xy_um = frame.block_to_um(np.array([[48.0, 58.0]]))
    assert xy_um.tolist() == [[1024, 517]]
    assert extent.pixel_size.um_to_slide(xy_um).tolist() == [[4096, 2585]]
