import gc
import weakref

import numpy as np
from PIL import Image

from pathotyper.geometry import Box
from pathotyper.slides import open_slide


def test_a_closed_slide_frees_its_tiles_without_the_garbage_collector(tmp_path):
    Image.fromarray(np.zeros((64, 64, 3), np.uint8)).save(tmp_path / "field.png")
    gc.disable()
    try:
        with open_slide(tmp_path / "field.png", 0.5) as slide:
            slide.scenes[0].read(Box(0, 0, 64, 64), 0.5)
        scene = weakref.ref(slide.scenes[0])
        del slide
        assert scene() is None
    finally:
        gc.enable()
