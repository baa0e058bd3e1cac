import cv2
import numpy as np
import pytest

from pathotyper.analysis.analysis import HALO_PX
from pathotyper.geometry import Box
from pathotyper.stages.segmentation.blur import out_of_focus
from pathotyper.stages.segmentation.views import View

WHOLE = Box(0, 0, 384, 384)


def blurred(plane, mpp=0.5, min_focus=0.33, box=WHOLE):
    held = box.grown(HALO_PX).clipped_to(WHOLE)
    pixels = np.dstack([plane.round().astype(np.uint8)] * 3)[held.slices_in(WHOLE)]
    return out_of_focus(View(pixels, held, mpp), box, min_focus)


@pytest.mark.parametrize("contrast", [30, 120])
@pytest.mark.parametrize("period_um", [6, 8, 12])
def test_stripes_are_as_sharp_as_the_gaussians_transfer_function_says(period_um, contrast):
    stripes = np.tile(128 + contrast * np.cos(np.pi * (np.arange(384) + 0.5) / period_um), (384, 1))
    focus = 1 - np.exp(-(1**2 - 0.5**2) * (2 * np.pi / period_um) ** 2)
    assert blurred(stripes, min_focus=focus + 0.03).all()
    assert not blurred(stripes, min_focus=focus - 0.03).any()


def test_even_shading_is_not_blur():
    assert not blurred(np.tile(np.linspace(200, 230, 384), (384, 1))).any()


@pytest.mark.parametrize("left", range(100, 108))
def test_nothing_beside_a_sharp_edge_is_blur(left):
    plane = np.full((384, 384), 240.0)
    plane[left:300, left:300] = 100
    cv2.circle(plane, (200, 200), left // 2, 180)
    assert not blurred(plane).any()


@pytest.mark.parametrize("mpp", [0.25, 0.5, 1.0])
def test_a_block_sees_what_the_whole_scene_does(mpp):
    noise = np.random.default_rng(0).normal(0, 200 / mpp, (384, 384))
    plane = (128 + cv2.GaussianBlur(noise, (0, 0), 1.85 / mpp)).clip(0, 255)
    whole, block = blurred(plane, mpp), Box(128, 128, 256, 256)
    assert 0.05 < whole.mean() < 0.95
    third = len(whole) // 3
    assert np.array_equal(blurred(plane, mpp, box=block), whole[third:-third, third:-third])
