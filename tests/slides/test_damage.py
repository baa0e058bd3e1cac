import os
import subprocess
import sys
import traceback

import numpy as np
import pytest
import tifffile
from PIL import Image

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides import open_slide
from tests.support.slide_files import (
    PINK,
    flat,
    noise,
    read_whole,
    write_mrxs,
    write_png_claiming,
    write_pyramid,
)


@pytest.fixture
def tiled(tmp_path):
    return write_pyramid(tmp_path / "a.tif", [flat(PINK, 192, 128)], 0.25, compression="jpeg")


def test_corrupt_tile_is_white_and_reported(tiled):
    with tifffile.TiffFile(tiled) as tiff:
        offset = tiff.pages[0].dataoffsets[1]
    with tiled.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(100))
    with open_slide(tiled) as slide:
        pixels, unreadable = slide.scenes[0].read(Box(-8, -8, 96, 64), 0.5)
        later = slide.scenes[0].read(Box(0, 40, 96, 64), 0.5)
        overview = slide.scenes[0].read(Box(0, 0, 12, 8), 4)
    assert unreadable == [Box(32, 0, 64, 32)]
    assert (pixels[8:40, 40:72] == 255).all()
    assert later.unreadable == []
    assert np.abs(later.pixels.astype(int) - PINK).max() <= 2
    assert overview.unreadable == [Box(4, 0, 8, 4)]


def test_tile_cut_short_by_a_partial_copy_is_unreadable(tiled):
    tiled.write_bytes(tiled.read_bytes()[:-20])
    with open_slide(tiled) as slide:
        assert slide.scenes[0].read(Box(0, 0, 192, 128), 0.25).unreadable == [
            Box(128, 64, 192, 128)
        ]


def test_tile_that_was_never_scanned_is_white_but_not_unreadable(tmp_path):
    tiles = iter([flat(PINK, 16, 16), None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32, 3), dtype="u1", tile=(16, 16))
    with open_slide(tmp_path / "a.tif", 0.5) as slide:
        pixels, unreadable = slide.scenes[0].read(Box(0, 0, 32, 16), 0.5)
    assert (pixels[0, 0].tolist(), pixels[0, 16].tolist(), unreadable) == ([*PINK], [255] * 3, [])


def test_corrupt_tile_does_not_poison_openslide(tmp_path):
    tiles = {(0, 0): b"junk", (2, 0): flat(PINK, 512, 512)}
    with open_slide(write_mrxs(tmp_path / "a.mrxs", tiles, side=512)) as slide:
        pixels, unreadable = slide.scenes[0].read(Box(0, 0, 1536, 512), 0.25)
    assert unreadable == [Box(0, 0, 512, 512)]
    assert (pixels[:, 1024:] == PINK).all()


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_truncated_picture_is_refused(tmp_path, name):
    Image.fromarray(noise()).save(tmp_path / name)
    os.truncate(tmp_path / name, 2000)
    with pytest.raises(SlideRejected, match="damaged or incomplete"):
        read_whole(tmp_path / name)


@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16)}, {"compression": "lzw"}])
@pytest.mark.parametrize("side", [100_000, 2_000_000_000])
def test_tiff_that_claims_absurd_dimensions_is_refused(tmp_path, layout, side):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK), metadata=None, **layout)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(side)
    with pytest.raises(SlideRejected, match="claims"):
        open_slide(tmp_path / "a.tif", 0.5)


def test_png_that_claims_absurd_dimensions_is_refused(tmp_path):
    with pytest.raises(SlideRejected, match="200 megapixels"):
        open_slide(write_png_claiming(tmp_path / "a.png", 60_000, 60_000), 0.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"surname", "not a slide"),
        (b"PK\3\4surname", "Unpack"),
        (b"II*\0surname", "damaged"),
        (b"\x89PNGsurname", "damaged"),
        (b"ZISRAWFILEsurname", "damaged"),
        (bytes(128) + b"DICMsurname", "damaged"),
    ],
)
def test_refusal_names_the_cause_but_not_the_file(tmp_path, capfd, caplog, content, cause):
    path = tmp_path / "surname.svs"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SlideRejected, match=cause) as refusal:
        open_slide(path, 0.5)
    assert "surname" not in "".join(traceback.format_exception(refusal.value))
    assert (capfd.readouterr().err, caplog.text) == ("", "")


@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000"])
def test_tile_whose_end_was_never_written_is_unreadable(tmp_path, compression):
    path = write_pyramid(tmp_path / "a.tif", [noise(128, 64)], 0.5, compression=compression)
    path.write_bytes(path.read_bytes()[:-1000] + bytes(1000))
    with open_slide(path) as slide:
        assert slide.scenes[0].read(Box(0, 0, 128, 64), 0.5).unreadable == [Box(64, 0, 128, 64)]


def test_jpeg_tile_that_claims_gigabytes_is_unreadable(tiled):
    data = bytearray(tiled.read_bytes())
    size = data.index(b"\xff\xc0\x00\x11") + 5
    data[size : size + 4] = b"\xf0\x00\xf0\x00"
    tiled.write_bytes(data)
    with open_slide(tiled) as slide:
        assert slide.scenes[0].read(Box(0, 0, 128, 64), 0.25).unreadable == [Box(0, 0, 64, 64)]


@pytest.mark.parametrize("zeros", [0, 20_000])
def test_copy_that_lost_its_second_scene_is_refused(tmp_path, zeros):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(noise(), metadata=None)
        tiff.write(noise(50, 90), metadata=None)
    with tifffile.TiffFile(path) as tiff:
        os.truncate(path, tiff.pages[1].offset)
    path.write_bytes(path.read_bytes() + bytes(zeros))
    with pytest.raises(SlideRejected, match="incomplete"):
        open_slide(path, 0.5)


def test_tile_that_aperio_dropped_from_a_reduced_level_is_drawn_from_the_scan(tmp_path):
    options = {"description": "Aperio Image Library\n|MPP = 0.5", "metadata": None}
    with tifffile.TiffWriter(path := tmp_path / "a.svs") as tiff:
        tiff.write(flat(PINK, 128, 64), tile=(32, 32), **options)
        tiff.write(flat(PINK, 16, 8), **options)
        tiles = iter([flat(PINK, 32, 32), None])
        tiff.write(tiles, shape=(32, 64, 3), dtype="u1", tile=(32, 32), **options)
    with open_slide(path) as slide:
        assert (slide.scenes[0].read(Box(2, 2, 62, 30), 1).pixels == PINK).all()


def test_opening_a_png_imports_no_other_reader(tmp_path):
    Image.fromarray(noise()).save(tmp_path / "a.png")
    code = (
        "import sys, pathotyper.slides as s; s.open_slide('a.png', 0.5); s.slide_sha256('a.png');"
        "print({'openslide', 'slideio', 'pydicom', 'tifffile', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"set()"
