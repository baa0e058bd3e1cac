"""The image that a model is tried on."""

import cv2
import numpy as np

from pathotyper.core.arrays import Rgb
from pathotyper.errors import BundleRejected
from pathotyper.geometry import Box
from pathotyper.slides import open_slide
from pathotyper.training.importing.claims import Claims

GLASS = (243, 242, 244)

_EOSIN, _HAEMATOXYLIN = (228, 150, 190), (85, 50, 135)
_NUCLEI_PER_UM2 = 0.004
_COARSER_BY = 1.25
_OVERVIEW_PX = 512


def sample_image(claims: Claims, side_px: int) -> Rgb:
    """Return the most deeply stained square of the user's slide, or else a drawing of tissue."""
    if claims.sample is None:
        return _drawn(side_px, claims.mpp)
    with open_slide(claims.sample, claims.sample_mpp) as slide:
        scene = slide.scenes[0]
        if (mpp := scene.extent.pixel_size.mpp) > _COARSER_BY * claims.mpp:
            raise BundleRejected(
                f"The sample's pixel size is {mpp:.3g} µm, too coarse for a model that reads "
                f"{claims.mpp:g}. Use a finer scan, or a model for this one."
            )
        whole = scene.extent.box_at(claims.mpp)
        step = max(1, max(whole) // _OVERVIEW_PX)
        overview = scene.read(scene.extent.box_at(claims.mpp * step), claims.mpp * step).pixels
        colour = np.ptp(overview, axis=2).astype(np.float32)
        depth = cv2.blur(colour, (max(1, side_px // step),) * 2, borderType=cv2.BORDER_CONSTANT)
        left, top = (max(0, at * step - side_px // 2) for at in cv2.minMaxLoc(depth)[3])
        return scene.read(Box(left, top, left + side_px, top + side_px), claims.mpp).pixels


def _drawn(side_px: int, mpp: float) -> Rgb:
    rng = np.random.default_rng(0)
    image = np.full((side_px, side_px, 3), _EOSIN, np.uint8)
    for _ in range(min(5000, round(_NUCLEI_PER_UM2 * (side_px * mpp) ** 2))):
        centre, axes = rng.integers(side_px, size=2), rng.uniform(2.5, 5, 2) / mpp
        angle = rng.uniform(0, 180)
        cv2.ellipse(
            image, centre.tolist(), axes.astype(int).tolist(), angle, 0, 360, _HAEMATOXYLIN, -1
        )
    return (image + rng.normal(0, 6, image.shape)).clip(0, 255).astype(np.uint8)
