import pytest
import tifffile
from PIL import Image

from pathotyper.errors import SlideRejected
from pathotyper.slides import open_slide
from tests.support.slide_files import PINK, flat, per_cm


def ome(size, unit):
    sizes = {f"PhysicalSize{axis}": size for axis in "XY"}
    return {"ome": True, "metadata": sizes | {f"{key}Unit": unit for key in sizes}}


def aperio(text):
    return {
        "description": f"Aperio Image Library\n64x48|{text}",
        "tile": (16, 16),
        "metadata": None,
    }


def dpi(value):
    return {"resolution": (value, value), "resolutionunit": "INCH"}


@pytest.mark.parametrize(
    ("options", "expected_um"),
    [
        (per_cm(0.25), (0.25, 0.25)),
        (per_cm(0.25, 0.3), (0.25, 0.3)),
        (per_cm(28.97), (28.97, 28.97)),
        (dpi(50_800), (0.5, 0.5)),
        (ome(250, "nm"), (0.25, 0.25)),
        (ome(0.0005, "mm"), (0.5, 0.5)),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "micron"}}, (0.25, 0.25)),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, (0.25, 0.25)),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micrometers"}}, (0.5, 0.5)),
        (aperio("MPP = 0.2520") | dpi(96), (0.252, 0.252)),
        (aperio("MPP = 0,499|Left = 1"), (0.499, 0.499)),
    ],
)
def test_stated_size_is_read_in_micrometres(tmp_path, options, expected_um):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK), **options)
    with open_slide(tmp_path / "a.tif") as slide:
        assert slide.scenes[0].extent.pixel_size == pytest.approx(expected_um)
        assert slide.mpp_source == "file"


@pytest.mark.parametrize(
    "options",
    [
        {},
        *(dpi(value) for value in (72, 96, 150, 300, 600, 1200)),
        per_cm(0.001),
        per_cm(0.25, 2.5),
        ome(1, "pixel"),
        aperio("AppMag = 40"),
        aperio("MPP = nan"),
    ],
)
def test_missing_or_absurd_size_is_refused_until_the_user_gives_one(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK), **options)
    with pytest.raises(SlideRejected, match="--mpp"):
        open_slide(tmp_path / "a.tif")
    with open_slide(tmp_path / "a.tif", 0.3) as slide:
        assert slide.scenes[0].extent.pixel_size == (0.3, 0.3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_dpi_of_a_picture_is_never_believed(tmp_path, name):
    Image.fromarray(flat(PINK)).save(tmp_path / name, dpi=(50_800, 50_800))
    with pytest.raises(SlideRejected, match=r"no pixel size.*--mpp"):
        open_slide(tmp_path / name)


def test_users_size_overrides_the_files(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK), **per_cm(0.25, 0.3))
    with open_slide(tmp_path / "a.tif", 0.5) as slide:
        assert (slide.mpp_source, slide.scenes[0].extent.pixel_size) == ("user", (0.5, 0.5))


@pytest.mark.parametrize("mpp", [0, -0.5, float("nan"), float("inf"), 250, 2.5e-7])
def test_users_size_must_be_plausible(tmp_path, mpp):
    tifffile.imwrite(tmp_path / "a.tif", flat(PINK), **per_cm(0.25))
    with pytest.raises(SlideRejected, match="--mpp must be"):
        open_slide(tmp_path / "a.tif", mpp)
