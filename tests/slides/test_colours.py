import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from pathotyper.slides import open_slide
from tests.support.slide_files import BLUE, PINK, flat, noise, read_whole


def assert_colour(pixels, colour, within=0):
    assert np.abs(pixels.astype(int) - colour).max() <= within


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"rowsperstrip": 7},
        {"rowsperstrip": 7, "compression": "lzw", "predictor": True},
        {"tile": (32, 48)},
        {"tile": (32, 32), "compression": "zstd", "bigtiff": True, "byteorder": ">"},
        {"tile": (32, 32), "ome": True},
    ],
)
def test_every_tiff_layout_gives_the_pixels_written(tmp_path, layout, planar):
    stored = np.moveaxis(noise(), 2, 0) if planar else noise()
    config = "separate" if planar else "contig"
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=config, **layout)
    assert np.array_equal(read_whole(tmp_path / "a.tif"), noise())


@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000", "webp"])
def test_lossy_tiles_keep_their_colour(tmp_path, compression):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK, 64, 64), tile=(32, 32), compression=compression)
    assert_colour(read_whole(tmp_path / "a.tif"), PINK, within=3)


PINK_YCBCR = (148, 134, 165)
"""By the JFIF equations."""


def test_uncompressed_ycbcr_is_converted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK_YCBCR), photometric="ycbcr", subsampling=(1, 1))
    assert_colour(read_whole(tmp_path / "a.tif"), PINK, within=2)


def test_aperios_ycbcr_jpeg_2000_is_converted(tmp_path):
    tile = imagecodecs.jpeg2k_encode(flat(PINK_YCBCR, 64, 64), codecformat="j2k", mct=False)
    tifffile.imwrite(
        tmp_path / "a.svs",
        iter([tile]),
        shape=(64, 64, 3),
        dtype=np.uint8,
        tile=(64, 64),
        compression=33003,
        description="Aperio Image Library\n64x64|MPP = 0.5",
        metadata=None,
    )
    assert_colour(read_whole(tmp_path / "a.svs"), PINK, within=2)


@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u2", 65535), (">u2", 65535), ("u2", 4095), ("u2", 255), ("f4", 1), ("u2", 32767)],
)
def test_deep_samples_are_scaled_by_the_cameras_range(tmp_path, dtype, white):
    image = flat(BLUE, 128, 64)
    image[:, 64:] = 240
    stored = (image * (white / 255) + 0.5 * (white > 1)).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", tile=(32, 32))
    assert np.array_equal(read_whole(tmp_path / "a.tif"), image)


@pytest.mark.parametrize("white", [65535, 4095])
def test_16_bit_png_is_scaled(tmp_path, white):
    stored = np.rint(flat(PINK) * (white / 255)).astype(np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(stored))
    assert_colour(read_whole(tmp_path / "a.png"), PINK)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_transparency_shows_white_not_black(tmp_path, name):
    image = np.array([[(0, 0, 0, 0), (0, 100, 200, 51), (*PINK, 255)]], np.uint8)
    Image.fromarray(image).save(tmp_path / name)
    assert read_whole(tmp_path / name).tolist() == [[[255] * 3, [204, 224, 244], list(PINK)]]


def test_premultiplied_alpha_is_not_applied_twice(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", flat((0, 20, 40, 51)), extrasamples=["assocalpha"])
    assert_colour(read_whole(tmp_path / "a.tif"), (204, 224, 244))


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "P"), ("a.tif", "P"), ("a.tif", "CMYK"), ("a.jpg", "CMYK")]
)
def test_palette_and_cmyk_become_rgb(tmp_path, name, mode):
    image = Image.fromarray(flat(PINK)).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / name, **{"quality": 100} if name == "a.jpg" else {})
    assert_colour(read_whole(tmp_path / name), PINK, within=1)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_grey_is_shown_but_is_not_brightfield(tmp_path, name):
    Image.new("L", (16, 16), 90).save(tmp_path / name)
    assert_colour(read_whole(tmp_path / name), 90, within=1)
    with open_slide(tmp_path / name, 0.5) as slide:
        assert not slide.scenes[0].brightfield


def test_white_is_zero_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((8, 8), 55, np.uint8), photometric="miniswhite")
    assert_colour(read_whole(tmp_path / "a.tif"), 200)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_icc_profile_is_applied(tmp_path, name):
    linear = imagecodecs.cms_profile(
        "rgb",
        whitepoint=(0.3127, 0.329, 1),
        primaries=(0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1),
        gamma=1.0,
    )
    Image.fromarray(flat(PINK)).save(tmp_path / name, icc_profile=linear)
    srgb = 255 * (1.055 * (np.array(PINK) / 255) ** (1 / 2.4) - 0.055)
    assert_colour(read_whole(tmp_path / name), srgb, within=1.5)


@pytest.mark.parametrize(
    "profile", [imagecodecs.cms_profile("srgb"), b"junk"], ids=["sRGB", "junk"]
)
def test_srgb_or_damaged_profile_changes_nothing(tmp_path, profile):
    tifffile.imwrite(tmp_path / "a.tif", noise(), iccprofile=profile)
    assert np.array_equal(read_whole(tmp_path / "a.tif"), noise())


@pytest.mark.parametrize(
    ("names", "brightfield"), [(["Red", "Green", "Blue"], True), (["DAPI", "FITC", "Cy3"], False)]
)
def test_three_ome_channels_are_colours_only_if_so_named(tmp_path, names, brightfield):
    metadata = {"axes": "CYX", "Channel": {"Name": names}}
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, np.moveaxis(noise(), 2, 0), photometric="minisblack", metadata=metadata)
    with open_slide(path, 0.5) as slide:
        assert slide.scenes[0].brightfield == brightfield
    assert np.array_equal(read_whole(path), noise() if brightfield else noise()[..., ::-1])


def test_real_samples_that_overshoot_white_are_clipped(tmp_path):
    stored = flat(PINK) / np.float32(255)
    stored[0, 0] = 1.1
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb")
    assert_colour(read_whole(tmp_path / "a.tif")[1:], PINK)


def test_png_may_hold_a_large_profile(tmp_path):
    profile = imagecodecs.cms_profile("srgb") + bytes(2_000_000)
    Image.fromarray(noise()).save(tmp_path / "a.png", icc_profile=profile)
    assert np.array_equal(read_whole(tmp_path / "a.png"), noise())


@pytest.mark.parametrize(
    ("mode", "colour", "shown"),
    [("1", 1, 255), ("L", 90, 90), ("LA", (0, 51), 204), ("P", 0, 255), ("RGB", BLUE, 255)],
)
def test_every_kind_of_png_is_read(tmp_path, mode, colour, shown):
    options = {"transparency": colour} if mode in ("P", "RGB") else {}
    Image.new(mode, (8, 8), colour).save(tmp_path / "a.png", **options)
    assert_colour(read_whole(tmp_path / "a.png"), shown)


def test_ycbcr_that_vips_tags_as_rgb_is_converted(tmp_path):
    tile = imagecodecs.jpeg2k_encode(flat(PINK_YCBCR, 64, 64), codecformat="j2k")
    layout = {"shape": (64, 64, 3), "dtype": "u1", "tile": (64, 64), "compression": 33004}
    tifffile.imwrite(tmp_path / "a.tif", iter([tile]), software=False, **layout)
    assert_colour(read_whole(tmp_path / "a.tif"), PINK, within=2)


@pytest.mark.parametrize(
    ("labels", "brightfield"),
    [
        (["Red", "Green", "Blue"], True),
        ([f"c:{number}/3 - a.svs #1" for number in (1, 2, 3)], True),
        (["CD3", "CD4", "CD8"], False),
    ],
)
def test_picture_that_fiji_split_into_channels_is_in_colour(tmp_path, labels, brightfield):
    metadata = {"axes": "CYX", "Labels": labels}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(noise(), 2, 0), imagej=True, metadata=metadata)
    with open_slide(tmp_path / "a.tif", 0.5) as slide:
        assert slide.scenes[0].brightfield == brightfield


def test_colours_that_bio_formats_lists_as_channels_are_read(tmp_path):
    text = "ImageJ=\nhyperstack=true\nimages=3\nchannels=3\nslices=1\nframes=1"
    layout = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(noise(), 2, 0), description=text, **layout)
    assert np.array_equal(read_whole(tmp_path / "a.tif"), noise())
