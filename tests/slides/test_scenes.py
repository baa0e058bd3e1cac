import numpy as np
import pytest
import tifffile

from pathotyper.errors import SlideRejected
from pathotyper.slides import open_slide
from tests.support.slide_files import (
    BLUE,
    PINK,
    flat,
    noise,
    read_whole,
    write_czi,
    write_dicom,
    write_mrxs,
    write_pyramid,
)

BLACK = (0, 0, 0)


def sizes(path, mpp=None):
    with open_slide(path, mpp) as slide:
        return [scene.extent[:2] for scene in slide.scenes]


def write_ome(path, images):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for name, width, height, mpp in images:
            size = {"PhysicalSizeX": mpp, "PhysicalSizeY": mpp} if mpp else {}
            tiff.write(flat(PINK, width, height), metadata={"Name": name} | size)
    return path


@pytest.mark.parametrize("mpp", [None, 0.5])
def test_every_ome_scene_is_read_and_no_photograph(tmp_path, mpp):
    images = [
        ("label", 300, 310, 0.25),
        ("macrophage study", 200, 100, 0.25),
        ("20x_02", 90, 120, 0.5),
        ("scene 3", 100, 50, 0.25),
        ("Image4", 400, 130, 3.4),
        ("macro image", 500, 170, None),
    ]
    assert sizes(write_ome(tmp_path / "a.tif", images), mpp) == [(200, 100), (90, 120), (100, 50)]


@pytest.mark.parametrize("level_mpp", [None, 0.25, 0.5])
def test_level_of_a_flattened_pyramid_is_not_a_second_scene(tmp_path, level_mpp):
    images = [("a #1", 201, 101, 0.25), ("a #2", 100, 50, level_mpp)]
    assert sizes(write_ome(tmp_path / "a.tif", images)) == [(201, 101)]


def test_label_beside_a_tiled_scan_is_left_out(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(flat(BLACK, 50, 60), metadata=None)
        tiff.write(flat(PINK, 300, 200), tile=(64, 64), metadata=None)
        tiff.write(flat(PINK, 130, 250), tile=(64, 64), metadata=None)
    assert sizes(tmp_path / "a.tif", 0.5) == [(300, 200), (130, 250)]


def test_svs_gives_its_scan_alone(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.SVS") as tiff:
        for text, image, options in [
            ("|MPP = 0.5", flat(PINK), {"tile": (16, 16)}),
            ("", flat(BLACK, 32, 24), {}),
            ("label 90x90", flat(BLACK, 90, 90), {"subfiletype": 1}),
        ]:
            tiff.write(image, description=f"Aperio Library\n{text}", metadata=None, **options)
    assert sizes(tmp_path / "a.SVS") == [(64, 48)]
    assert (read_whole(tmp_path / "a.SVS") == PINK).all()


@pytest.mark.parametrize("dialect", ["ome", "imagej"])
def test_focus_stack_is_read_at_its_middle(tmp_path, dialect):
    stack = np.stack([flat(BLACK), flat(PINK), flat(BLUE)])
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": "ZYXS"}, **{dialect: True})
    assert sizes(tmp_path / "a.tif", 0.5) == [(64, 48)]
    assert (read_whole(tmp_path / "a.tif") == PINK).all()


def test_pyramid_in_sub_ifds_is_used(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(flat(PINK, 128, 128), tile=(32, 32), subifds=1)
        tiff.write(flat(BLUE, 64, 64), tile=(32, 32), subfiletype=1)
    with open_slide(tmp_path / "a.ome.tif", 0.25) as slide:
        (scene,) = slide.scenes
        assert (scene.read(scene.extent.box_at(0.5), 0.5).pixels == BLUE).all()


@pytest.mark.parametrize("name", ["a.mrxs", "a.MRXS"])
def test_mrxs_counts_from_its_bounds_and_is_white_where_unscanned(tmp_path, name):
    path = write_mrxs(tmp_path / name, {(1, 2): noise(64, 64), (2, 3): flat(BLUE, 64, 64)})
    expected = flat((255, 255, 255), 128, 128)
    expected[:64, :64], expected[64:, 64:] = noise(64, 64), BLUE
    assert sizes(path) == [(128, 128)]
    assert np.array_equal(read_whole(path), expected)


@pytest.mark.parametrize("name", ["a.mrxs", "a.vsi"])
def test_preview_is_not_taken_for_a_slide_that_lacks_its_folder(tmp_path, name):
    tifffile.imwrite(tmp_path / name, flat(PINK))
    with pytest.raises(SlideRejected, match="needs its folder"):
        open_slide(tmp_path / name, 0.5)


@pytest.mark.parametrize("entry", [".", "full.dcm", "half.dcm", "label.dcm"])
def test_dicom_series_opens_from_its_folder_or_any_file(tmp_path, entry):
    write_dicom(tmp_path / "full.dcm", noise(), 0.25)
    write_dicom(tmp_path / "half.dcm", flat(BLUE, 48, 40), 0.5)
    write_dicom(tmp_path / "label.dcm", flat(BLACK, 200, 200), 20, flavour="LABEL")
    with open_slide(tmp_path / entry) as slide:
        assert [scene.extent for scene in slide.scenes] == [(96, 80, (0.25, 0.25))]
    assert np.array_equal(read_whole(tmp_path / entry), noise())


@pytest.mark.parametrize(("depth", "zstd"), [(1, False), (np.uint16(257), False), (1, True)])
def test_czi_is_red_first_and_white_where_unscanned(tmp_path, depth, zstd):
    tile = flat(PINK, 32, 32) * depth
    path = write_czi(tmp_path / "a.CZI", [(tile, 50, 50, 0, 0), (tile, 82, 82, 0, 0)], zstd)
    expected = flat((255, 255, 255), 64, 64)
    expected[:32, :32] = expected[32:, 32:] = PINK
    assert np.array_equal(read_whole(path), expected)


def test_second_czi_scene_is_read(tmp_path):
    blocks = [(flat(PINK), 0, 0, 0, 0), (flat(BLUE, 30, 20), 500, 0, 1, 0)]
    assert sizes(write_czi(tmp_path / "a.czi", blocks)) == [(64, 48), (30, 20)]


def test_three_grey_czi_channels_are_not_colours(tmp_path):
    path = write_czi(tmp_path / "a.czi", [(flat((9,)), 0, 0, 0, channel) for channel in range(3)])
    with open_slide(path) as slide:
        assert not slide.scenes[0].brightfield


def test_thumbnail_that_bio_formats_gives_the_scans_pixel_size_is_not_a_scene(tmp_path):
    images = [("Series 1", 222, 297, 0.5), ("Series 2", 57, 77, 0.5), ("Series 3", 90, 60, 0.5)]
    assert sizes(write_ome(tmp_path / "a.tif", images)) == [(222, 297), (90, 60)]


def test_slightly_smaller_page_of_the_same_shape_is_a_scene(tmp_path):
    for side in (100, 80):
        tifffile.imwrite(tmp_path / "a.tif", flat(PINK, side, side), append=True, metadata=None)
    assert sizes(tmp_path / "a.tif", 0.5) == [(100, 100), (80, 80)]


@pytest.mark.parametrize("text", ["ImageJ=1.53t\n", "Aperio Image Library\n|MPP = 0.25"])
def test_pyramid_that_keeps_its_sources_description_is_used(tmp_path, text):
    levels = [flat(PINK, 128, 128), flat(BLUE, 64, 64)]
    with open_slide(write_pyramid(tmp_path / "a.tif", levels, 0.25, description=text)) as slide:
        (scene,) = slide.scenes
        assert (scene.read(scene.extent.box_at(0.5), 0.5).pixels == BLUE).all()


def test_stack_within_one_page_is_refused(tmp_path):
    stack = np.stack([flat(BLACK), flat(PINK)])
    tifffile.imwrite(tmp_path / "a.tif", stack, volumetric=True, photometric="rgb")
    with pytest.raises(SlideRejected, match="stack in a single page"):
        open_slide(tmp_path / "a.tif", 0.5)
