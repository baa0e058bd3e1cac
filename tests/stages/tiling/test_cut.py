import io

import numpy as np
from PIL import Image

from pathotyper.analysis import BlockPixels, Preview, Task
from pathotyper.geometry import Block
from pathotyper.models.assays import Step
from pathotyper.stages.tiling import stage
from tests.support.stained import damage, surveyed, tissue, write_tiff


def cut_all(workspace):
    stage.cut(Task(Step.CUT, 0, tuple(workspace.survey(0).blocks)), workspace)


def test_blocks_hold_the_slide_with_a_halo_that_is_white_beyond_it(tmp_path):
    image = tissue(400, 500)
    cut_all(workspace := surveyed(image, tmp_path))
    padded = np.pad(image, [(48, 48), (48, 60), (0, 0)], constant_values=255)
    first, last = (workspace.load(BlockPixels, 0, Block(0, i, i)) for i in (0, 1))
    assert np.array_equal(first.pixels, padded[:352, :352])
    assert np.array_equal(last.pixels, padded[256:, 256:])
    assert first.unreadable.shape == (0, 4)
    preview = np.asarray(Image.open(io.BytesIO(workspace.load(Preview, 0, Block(0, 0, 0)).jpeg)))
    assert np.allclose(preview.mean((0, 1)), first.pixels.mean((0, 1)), atol=1)


def test_each_block_lists_its_own_part_of_a_damaged_tile(tmp_path):
    damage(path := write_tiff(tmp_path / "slide.tif", tissue(512, 512)), [3])
    cut_all(workspace := surveyed(path, tmp_path))
    first, last = (workspace.load(BlockPixels, 0, Block(0, i, i)) for i in (0, 1))
    assert first.unreadable.tolist() == [[256, 256, 304, 304]]
    assert last.unreadable.tolist() == [[256, 256, 512, 512]]


def test_slide_is_opened_once_until_its_content_changes(tmp_path, monkeypatch):
    opened, open_slide = [], stage.open_slide
    monkeypatch.setattr(stage, "open_slide", lambda *given: opened.append(1) or open_slide(*given))
    path = tmp_path / "slide.png"
    for count, image in enumerate([tissue(256, 256), tissue(256, 256)[::-1]], start=1):
        Image.fromarray(image).save(path)
        cut_all(workspace := surveyed(path, tmp_path))
        pixels = workspace.load(BlockPixels, 0, Block(0, 0, 0)).pixels
        assert np.array_equal(pixels[48:-48, 48:-48], image)
        assert len(opened) == count
