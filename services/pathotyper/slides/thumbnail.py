"""A small picture of a slide, by which its sender can tell it from others."""

import math
from pathlib import Path

import imagecodecs

from pathotyper.slides.incoming import alone
from pathotyper.slides.slide import open_slide

_SIDE_PX = 192


def slide_thumbnail(path: Path) -> bytes:
    """Return a JPEG of the first scene of a slide, or of a zip of one. It needs no pixel size."""
    with alone(path) as file, open_slide(file, 1.0) as slide:
        scene = slide.scenes[0]
        mpp = math.ceil(max(scene.extent.width_px, scene.extent.height_px) / _SIDE_PX)
        return bytes(imagecodecs.jpeg8_encode(scene.glance(scene.extent.box_at(mpp), mpp).pixels))
