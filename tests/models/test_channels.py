import numpy as np
import pytest

from pathotyper.models.bundles.channels import channel_ranges, normalise_channels


def normalised(planes):
    return normalise_channels(planes, channel_ranges(planes)).astype(int)


@pytest.fixture
def planes():
    """Two channels of noise; the first also has a bright square."""
    values = np.random.default_rng(0).normal(20, 1, (100, 100, 2))
    values[40:60, 40:60, 0] += 150
    return values


def test_camera_gain_and_offset_make_no_difference(planes):
    assert np.abs(normalised(planes) - normalised(planes * [200, 0.001] + [500, -3])).max() <= 1


def test_signal_is_dark_and_a_channel_of_noise_stays_pale(planes):
    shown = normalised(planes)
    assert shown[45:55, 45:55, 0].max() < 60 < 240 < shown[:30, :, 0].min()
    assert np.median(shown[..., 1]) > 170


def test_one_small_object_on_an_even_ground_is_kept():
    planes = np.zeros((200, 200, 2), dtype=np.uint16)
    planes[:5, :5, 0] = 900
    shown = normalised(planes)
    assert (shown[0, 0].tolist(), shown[9, 9].tolist()) == ([51, 255], [255, 255])


def test_a_pixel_that_is_no_number_is_empty(planes):
    planes[0, 0] = np.nan
    assert normalised(planes)[0, 0].tolist() == [255, 255]
