import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

from pathotyper.analysis.focus import focus
from tests.support.synthetic import Scene, run_report, scatter


def stripes(period_px, contrast):
    wave = 128 + contrast * np.cos(2 * np.pi * np.arange(601) / period_px)
    return np.tile(wave.round().astype(np.uint8)[None, :, None], (20, 1, 3))


@pytest.mark.parametrize("period_px", [4, 10, 30])
@pytest.mark.parametrize("contrast", [50, 120])
def test_focus_of_stripes_follows_the_gaussians_transfer_function(period_px, contrast):
    kept = np.exp(-(2**2 - 1**2) * (2 * np.pi / period_px) ** 2)
    assert focus([stripes(period_px, contrast)], 0.5) == pytest.approx(1 - kept, abs=0.005)


def test_each_slide_reports_its_own_stain_and_focus(tmp_path):
    box = (50, 50, 550, 450)
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1200), np.uint8)

    def slide(blur_px):
        image = Image.fromarray(cv2.GaussianBlur(noise, (0, 0), blur_px)).convert("RGB")
        return [Scene(), Scene([shapely.box(*box)], centres, called, image=image)]

    centres, called = scatter(box, {"lymphocyte": 30, "plasma": 10})
    report, _ = run_report(tmp_path, [slide(1), slide(3), [Scene()]])
    sharp, soft, blank = (details["appearance"] for details in report["provenance"]["slides"])
    assert sharp["haematoxylin"] == pytest.approx(0.5 + 0.1 * called.mean(), abs=1e-4)
    assert sharp["eosin"] == 0.25
    assert sharp["focus"] > 1.5 * soft["focus"] > 0
    assert blank is None
