"""Scanners' own files. The expected values are from the notes that come with them."""

import struct

import numpy as np
import openslide
import pytest

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides import open_slide
from tests.support.slide_files import BLUE, PINK, flat, write_colour_vsi


@pytest.mark.parametrize(
    ("name", "kind", "size", "mpp", "brightfield"),
    [
        ("cmu-1*.svs", "SVS", (2220, 2967), 0.499, True),
        ("OS-1*.tif", "OME-TIFF", (1101, 1101), 0.2271, True),
        ("multi_frame*.dcm", "DICOM", (1152, 700), 28.97, True),
        ("sm_image.dcm", "DICOM", (50, 50), 0.499, True),
        ("small.svs", "SVS", (16, 16), 0.499, True),
        ("*.ndpi", "NDPI", (3968, 4864), 0.2282, False),
        ("*.vsi", "VSI", (1645, 1682), 0.1083, False),
        ("*.qptiff", "QPTIFF", (1920, 1440), 0.4965, False),
        ("nuc*.czi", "CZI", (320, 240), 0.1, False),
    ],
)
def test_slide_opens_quietly_as_described(data, capfd, name, kind, size, mpp, brightfield):
    (path,) = (data / "slides").rglob(name)
    with open_slide(path) as slide:
        (scene,) = slide.scenes
        pixels, unreadable = scene.read(scene.extent.box_at(5 * mpp), 5 * mpp)
    assert (slide.format, scene.extent[:2], scene.brightfield) == (kind, size, brightfield)
    assert scene.extent.pixel_size.mpp == pytest.approx(mpp, rel=1e-3)
    assert (pixels.mean() > 100) == brightfield
    assert pixels.max() > 60
    assert (unreadable, capfd.readouterr().err) == ([], "")


@pytest.mark.parametrize("name", ["cmu-1-small-region.svs", "tcga-cr-7395-01a-01-ts1.svs"])
def test_svs_pixels_match_openslides(data, name):
    path = data / "slides/brightfield" / name
    with open_slide(path, 0.5) as slide, openslide.OpenSlide(path) as other:
        pixels = slide.scenes[0].read(Box(900, 1000, 1500, 1400), 0.5).pixels
        expected = np.asarray(other.read_region((900, 1000), 0, (600, 400)), int)[..., :3]
    assert np.abs(pixels - expected).max() <= 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("broken/broken.svs", "not a slide"),
        ("broken/unopenable.tiff", "unknown compression"),
        ("tiny/boxes.tiff", "352.8 µm"),
        ("fluorescent/DAPI_GFP.czi", "no pixel size"),
    ],
)
def test_unusable_slide_is_refused_with_its_cause(data, name, cause):
    with pytest.raises(SlideRejected, match=cause):
        open_slide(data / "slides" / name)


def test_damaged_jpeg_tile_is_unreadable(data):
    with open_slide(data / "slides/broken/unreadable.svs") as slide:
        assert slide.scenes[0].read(Box(0, 0, 32, 32), 0.5).unreadable == [Box(0, 0, 16, 16)]


def test_vsi_suffix_may_be_upper_case(data, tmp_path):
    (original,) = (data / "slides").rglob("*.vsi")
    (tmp_path / "a.VSI").symlink_to(original)
    (tmp_path / "_a_").symlink_to(original.with_name(f"_{original.stem}_"))
    with open_slide(tmp_path / "a.VSI") as slide:
        assert slide.scenes[0].extent[:2] == (1645, 1682)


def test_vsi_without_its_name_is_not_taken_for_its_preview(data, tmp_path):
    content = next((data / "slides").rglob("*.vsi")).read_bytes()
    (nameless := tmp_path / "0").write_bytes(content)
    with pytest.raises(SlideRejected, match="needs its folder"):
        open_slide(nameless, 0.5)

    has_external_file = content.index(struct.pack("<I", 20005)) + 8
    nameless.write_bytes(content[:has_external_file] + b"\0" + content[has_external_file + 1 :])
    with open_slide(nameless, 0.5) as slide:
        assert slide.format == "TIFF"


def test_colour_vsi_is_brightfield_and_uses_its_pyramid(data, tmp_path):
    levels = [flat(PINK, 1645, 1682), flat(BLUE, 822, 841)]
    path = write_colour_vsi(tmp_path / "a.vsi", next((data / "slides").rglob("*.vsi")), levels)
    with open_slide(path, 0.25) as slide:
        (scene,) = slide.scenes
        fine, coarse = (scene.read(Box(0, 0, 800, 800), mpp).pixels for mpp in (0.25, 0.5))
    assert scene.brightfield
    assert np.abs(fine - np.array(PINK)).max() <= 2
    assert np.abs(coarse - np.array(BLUE)).max() <= 2


def test_uncompressed_colour_vsi_is_refused(data, tmp_path):
    sample = next((data / "slides").rglob("*.vsi"))
    path = write_colour_vsi(tmp_path / "a.vsi", sample, [flat(PINK, 1645, 1682)], jpeg=False)
    with pytest.raises(SlideRejected, match="Uncompressed"):
        open_slide(path)


def test_ndpi_over_4_gib_opens_under_any_name(data, tmp_path):
    (original,) = (data / "slides").rglob("*.ndpi")
    content = original.read_bytes()
    first_page = int.from_bytes(content[4:12], "little")
    with (tmp_path / "slide").open("wb") as sparse:
        sparse.write(content[:4] + (2**32 + 12).to_bytes(8, "little") + content[12:])
        sparse.seek(2**32 + 12)
        sparse.write(content[first_page:])
    with open_slide(tmp_path / "slide") as slide:
        assert (slide.format, slide.scenes[0].extent[:2]) == ("NDPI", (3968, 4864))
