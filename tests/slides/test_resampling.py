import tracemalloc

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pathotyper.geometry import Box
from pathotyper.slides import open_slide, resample
from tests.support.slide_files import BLUE, PINK, flat, noise, per_cm, write_pyramid

SCANNERS_MPP = [0.1, 0.173, 0.2271, 0.25, 0.253, 0.499, 0.6, 1.0]


def spot(width, height, x, y, sigma):
    """A Gaussian whose centre is at (x, y), where pixel 0 covers 0 to 1."""
    across, down = np.arange(width) + 0.5 - x, np.arange(height)[:, None] + 0.5 - y
    grey = np.rint(250 * np.exp(-(across**2 + down**2) / (2 * sigma**2))).astype(np.uint8)
    return np.dstack([grey] * 3)


def centroid(pixels):
    rows, columns = np.indices(pixels.shape[:2]) + 0.5
    return np.array([np.average(axis, weights=pixels[..., 0]) for axis in (columns, rows)])


@pytest.mark.parametrize("mpp", SCANNERS_MPP)
def test_a_spot_stays_where_it_is(mpp):
    image = spot(int(100 / mpp), int(70 / mpp), 81.3 / mpp, 50.7 / mpp, 3 / mpp)
    assert centroid(resample(image, mpp, 0.5)) * 0.5 == pytest.approx((81.3, 50.7), abs=0.025)


def test_oblong_pixels_become_square(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", spot(200, 200, 150, 100, 8), **per_cm(0.25, 0.4))
    with open_slide(tmp_path / "a.tif") as slide:
        pixels = slide.scenes[0].read(Box(0, 0, 100, 160), 0.5).pixels
    assert centroid(pixels) == pytest.approx((75, 80), abs=0.02)


@pytest.mark.parametrize(("mpp", "size"), [(0.2, (40, 40)), (0.45, (90, 90)), (0.6, (120, 120))])
def test_filter_matches_pillows_lanczos(mpp, size):
    image = noise(100, 100) // 2 + 64
    expected = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS), int)
    assert np.abs(resample(image, mpp, 0.5) - expected)[4:-4, 4:-4].max() <= 2


@pytest.mark.parametrize("to_mpp", [0.5, 0.73, 8.0])
def test_stripes_too_fine_to_show_become_grey(to_mpp):
    stripes = flat((0, 0, 0), 1000, 600)
    stripes[:, ::2] = 200
    assert np.abs(resample(stripes, 0.173, to_mpp)[:, 3:-3].astype(int) - 100).max() <= 2


def test_equal_sizes_give_an_exact_copy():
    assert np.array_equal(resample(noise(1500, 1100), 0.499, 0.499), noise(1500, 1100))


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    return write_pyramid(tmp_path_factory.mktemp("noisy") / "a.tif", [noise(301, 203)], 0.25)


@given(st.sampled_from([0.03, 0.5, *SCANNERS_MPP]), st.data())
def test_a_pixel_is_the_same_in_every_box(noisy, mpp, data):
    whole = resample(noise(301, 203), mpp, 0.5)
    left, top = (data.draw(st.integers(-20, side)) for side in whole.shape[1::-1])
    box = Box(left, top, left + data.draw(st.integers(1, 90)), top + data.draw(st.integers(1, 90)))
    padded = np.pad(whole, ((100, 100), (100, 100), (0, 0)), constant_values=255)
    with open_slide(noisy, mpp) as slide:
        pixels = slide.scenes[0].read(box, 0.5).pixels
    assert np.array_equal(pixels, padded[box.slices_in(Box(-100, -100, 0, 0))])


def test_patches_of_a_large_read_leave_no_seam(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(1400, 1400), tile=(256, 256))
    with open_slide(tmp_path / "a.tif", 0.253) as slide:
        whole = slide.scenes[0].read(Box(0, 0, 700, 700), 0.5).pixels
        across_seams = slide.scenes[0].read(Box(450, 450, 600, 600), 0.5).pixels
    assert np.array_equal(whole[450:600, 450:600], across_seams)


@pytest.mark.parametrize("mpp", [0.03, *SCANNERS_MPP])
def test_edge_of_the_scene_is_not_blended_with_white(mpp):
    assert (resample(flat(BLUE, 101, 77), mpp, 0.5) == BLUE).all()


@pytest.mark.parametrize(("mpp", "level"), [(0.25, 0), (0.48, 0), (0.5, 1), (1.9, 1), (16, 2)])
def test_coarsest_level_that_is_fine_enough_is_read(tmp_path, mpp, level):
    levels = [flat((shade,) * 3, side, side) for shade, side in enumerate((512, 256, 64))]
    with open_slide(write_pyramid(tmp_path / "a.tif", levels, 0.253)) as slide:
        assert slide.scenes[0].read(Box(0, 0, 1, 1), mpp).pixels[0, 0, 0] == level


def test_level_whose_size_was_rounded_does_not_drift(tmp_path):
    full = spot(1003, 403, 940, 330, 12)
    quarter = np.rint(full[:400, :1000].reshape(100, 4, 250, 4, 3).mean(axis=(1, 3)))
    path = write_pyramid(tmp_path / "a.tif", [0 * full, quarter.astype(np.uint8)], 0.12)
    with open_slide(path) as slide:
        pixels = slide.scenes[0].read(slide.scenes[0].extent.box_at(0.5), 0.5).pixels
    assert centroid(pixels) * 0.5 / 0.12 == pytest.approx((940, 330), abs=0.1)


@pytest.mark.parametrize("layout", [{"tile": (256, 256)}, {}], ids=["tiled", "one strip"])
def test_overview_without_a_pyramid_does_not_hold_the_scan(tmp_path, layout):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK, 6000, 6000), **layout)
    resample(noise(), 0.25, 0.5)
    with open_slide(tmp_path / "a.tif", 0.25) as slide:
        tracemalloc.start()
        overview = slide.scenes[0].read(Box(0, 0, 93, 93), 16).pixels
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    (tmp_path / "a.tif").unlink()
    assert (overview == PINK).all()
    assert peak < 6000 * 6000 * 3 / 2
