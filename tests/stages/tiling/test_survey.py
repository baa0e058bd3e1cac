import io
from contextlib import nullcontext

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from pathotyper.analysis import Overview
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides import open_slide
from pathotyper.stages.tiling.pyramid import check_pyramid
from tests.support.slide_files import write_pyramid
from tests.support.stained import damage, glass, surveyed, tissue, write_tiff


def places(workspace):
    return {(block.row, block.column) for block in workspace.survey(0).blocks}


def square(first, last):
    return {(row, column) for row in range(first, last + 1) for column in range(first, last + 1)}


def test_blocks_cover_the_tissue_and_little_else(tmp_path):
    image = glass(1792, 1792)
    image[760:1030, 760:1030] = tissue(270, 270)
    workspace = surveyed(image, tmp_path)
    assert square(2, 4) <= places(workspace) <= square(1, 5)
    assert workspace.survey(0).stain == "H&E"


def test_walls_of_pale_fat_keep_every_block(tmp_path):
    image = glass(1024, 1024)
    for offset in range(3):  # 1.5 µm thick and 100 µm apart
        image[100 + offset :: 200] = image[:, 100 + offset :: 200] = (228, 208, 224)
    assert places(surveyed(image, tmp_path)) == square(0, 3)


@pytest.mark.parametrize("colour", [(255,) * 3, (200,) * 3, (236, 218, 230), (215, 238, 220)])
def test_even_glass_and_unscanned_areas_have_no_blocks(tmp_path, colour):
    image = glass(1024, 1024, colour)
    image[:300, :500], image[600:, 450:] = 0, 255
    survey = surveyed(image, tmp_path).survey(0)
    assert (survey.blocks, survey.stain) == ([], "none")


def test_tissue_amid_black_is_not_fluorescence(tmp_path):
    image = np.zeros((1024, 1024, 3), np.uint8)
    image[:300, :300] = tissue(300, 300)
    assert surveyed(image, tmp_path).survey(0).stain == "H&E"


@pytest.mark.parametrize("colour", [(200, 0, 0), (20, 40, 220), (180, 10, 180)])
def test_fluorescence_stored_as_colour_has_no_blocks(tmp_path, colour):
    image = np.full((512, 512, 3), 5, np.uint8)
    image[tissue(512, 512)[..., 0] < 120] = colour
    survey = surveyed(image, tmp_path).survey(0)
    assert (survey.blocks, survey.stain) == ([], "fluorescence")


def test_long_slide_is_read_in_pieces_that_line_up(tmp_path):
    image = glass(256, 20_480)  # 20 mm at 1 µm/px
    image[:, 17_920:18_176] = tissue(256, 256)
    workspace = surveyed(image, tmp_path, mpp=1.0, block_px=512)
    assert {(0, 70)} <= places(workspace) <= {(0, 69), (0, 70), (0, 71)}
    overview = np.asarray(Image.open(io.BytesIO(workspace.load(Overview, 0).jpegs[0])))
    assert overview.shape == (16, 1280, 3)
    stained = np.flatnonzero(overview[..., 1].mean(axis=0) < 190)
    assert stained.tolist() == list(range(1120, 1136))


def test_overview_is_never_finer_than_the_working_resolution(tmp_path):
    jpeg = surveyed(tissue(200, 400), tmp_path, mpp=0.25).load(Overview, 0).jpegs[0]
    assert Image.open(io.BytesIO(jpeg)).size == (200, 100)


def test_region_keeps_only_the_blocks_that_it_enters(tmp_path):
    region = shapely.box(512, 512, 1024, 1030)
    workspace = surveyed(tissue(1536, 1536), tmp_path, mpp=0.25, region=region)
    assert places(workspace) == {(1, 1), (2, 1)}


def test_region_beside_the_slide_is_refused(tmp_path):
    with pytest.raises(SlideRejected, match="outside the slide's 300 × 200"):
        surveyed(tissue(200, 300), tmp_path, region=shapely.box(300, 0, 400, 100))


def test_region_on_several_scenes_is_refused(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "two.ome.tif") as writer:
        writer.write(tissue(512, 512), tile=(256, 256))
        writer.write(tissue(768, 512), tile=(256, 256))
    assert {block.scene for block in surveyed(path, tmp_path).survey(0).blocks} == {0, 1}
    with pytest.raises(SlideRejected, match="2 scenes"):
        surveyed(path, tmp_path, region=shapely.box(0, 0, 100, 100))


def test_slide_is_refused_only_beyond_the_coarsest_pixel_size(tmp_path):
    assert surveyed(tissue(128, 128), tmp_path, mpp=1.1).survey(0).blocks
    with pytest.raises(SlideRejected, match=r"too coarse.*1\.11 µm/px"):
        surveyed(tissue(128, 128), tmp_path, mpp=1.11)


def test_unreadable_part_of_a_blank_slide_is_kept(tmp_path):
    damage(path := write_tiff(tmp_path / "slide.tif", glass(1280, 1280)), [12])
    assert square(2, 2) <= places(surveyed(path, tmp_path)) <= square(1, 3)


def test_slide_of_which_nothing_decodes_is_refused(tmp_path):
    damage(path := write_tiff(tmp_path / "slide.tif", tissue(512, 512)), slice(None))
    with pytest.raises(SlideRejected, match="can be decoded"):
        surveyed(path, tmp_path)


def test_damage_to_the_reduced_level_alone_loses_nothing(tmp_path):
    image = np.tile(tissue(256, 256), (1, 9, 1))
    options = {"tile": (256, 256), "compression": "zlib"}
    with tifffile.TiffWriter(path := tmp_path / "slide.ome.tif") as writer:
        writer.write(image, subifds=1, **options)
        writer.write(cv2.resize(image, None, fx=0.5, fy=0.5), subfiletype=1, **options)
    damage(path, slice(None), level=1)
    survey = surveyed(path, tmp_path).survey(0)
    assert (len(survey.blocks), survey.stain) == (9, "H&E")


@pytest.mark.parametrize(
    ("name", "mpp", "stain"),
    [
        ("slides/brightfield/cmu-1-small-region.svs", None, "H&E"),
        ("slides/brightfield/tcga-cr-7395-01a-01-ts1.svs", 0.25, "H&E"),
        ("slides/brightfield/OS-1-detail.ome.tif", None, "H&E"),
        ("slides/brightfield/OS-2-ndpi.ome.tif", None, "DAB"),
        ("slides/fluorescent/test3-TRITC 2 (560).ndpi", None, "fluorescence"),
        ("slides/fluorescent/small_vectra.qptiff", None, "fluorescence"),
        ("slides/artefacts/tcga-green-pen.png", 0.5, "H&E"),
        ("slides/artefacts/tcga-red-pen.png", 0.5, "H&E"),
        ("slides/artefacts/no-tissue.png", 0.5, "none"),
        ("slides/artefacts/no-tissue-line.png", 0.5, "none"),
        ("slides/artefacts/no-tissue-green-pen.png", 0.5, "none"),
        ("slides/artefacts/almost-white-1.png", 0.5, "none"),
        ("synovium/HE_group5_075_25.tif", 1.0, "H&E"),
        ("nuclei/nuinsseg/images/human_bladder_04.jpg", 0.25, "H&E"),
        ("nuclei/nuinsseg/images/human_spleen_04.jpg", 0.25, "H&E"),
        ("tissue/adiposeg/images/AT1.png", 1.0, "H&E"),
    ],
)
def test_stain_of_real_slides(data, tmp_path, name, mpp, stain):
    assert surveyed(data / name, tmp_path, mpp=mpp).survey(0).stain == stain


@pytest.mark.parametrize(("shift_px", "agrees"), [(0, True), (5, True), (75, False)])
def test_overview_must_show_what_the_full_size_does(data, tmp_path, shift_px, agrees):
    image = np.tile(tifffile.imread(data / "awkward/clean.tif")[128:1152, 128:1152], (3, 3, 1))
    reduced = cv2.resize(image, (768, 768), interpolation=cv2.INTER_AREA)
    levels = [image, np.roll(reduced, (shift_px, shift_px), (0, 1))]
    with open_slide(write_pyramid(tmp_path / "a.tif", levels, 0.5)) as slide:
        boxes = [Box(x, y, x + 32, y + 32) for x in (0, 64, 160) for y in (32, 96)]
        with nullcontext() if agrees else pytest.raises(SlideRejected, match="do not match"):
            check_pyramid(slide.scenes[0], 2, boxes)


@pytest.mark.parametrize(("light", "gain"), [(190, 243 / 190), (230, 1), (255, 1)])
def test_only_dim_glass_is_brightened(tmp_path, light, gain):
    image = glass(512, 512, (243,) * 3)
    image[100:400, 100:400] = tissue(300, 300)
    dimmed = (image * (light / 243)).clip(0, 255).astype(np.uint8)
    assert surveyed(dimmed, tmp_path).survey(0).scenes[0].lamp_gain == pytest.approx(gain, abs=0.02)


@pytest.mark.parametrize("name", ["tissue/bcss/images/1015.jpg", "awkward/faded-synovium.tif"])
def test_swap_of_red_and_blue_is_told_from_h_and_e(data, tmp_path_factory, name):
    image = np.asarray(Image.open(data / name))[:1024, :1536]
    for channels, stain in (([0, 1, 2], "H&E"), ([2, 1, 0], "swapped H&E")):
        workspace = surveyed(image[..., channels], tmp_path_factory.mktemp("swap"))
        assert workspace.survey(0).stain == stain
