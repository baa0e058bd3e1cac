import numpy as np
import pytest
import tifffile
from PIL import Image

from pathotyper.geometry import Box
from pathotyper.slides import open_slide

WHOLE = Box(0, 0, 96, 80)


def planes(count, dtype, depth=()):
    return (np.random.default_rng(0).random((*depth, count, 80, 96)) * 200).astype(dtype)


def read(path, indices, box=WHOLE, mpp=0.5):
    with open_slide(path, 0.5) as slide:
        (scene,) = slide.scenes
        return scene.channels.names, scene.read_channels(box, mpp, indices).pixels


@pytest.mark.parametrize("dtype", ["uint8", "uint16", ">u2", "int32", "float32", "float64"])
def test_any_of_many_named_channels_comes_as_it_is_stored(tmp_path, dtype):
    stored, names = planes(9, dtype), [f"CD{index}" for index in range(9)]
    metadata = {"axes": "CYX", "Channel": {"Name": names}}
    tifffile.imwrite(tmp_path / "a.ome.tif", stored, tile=(32, 32), metadata=metadata)
    found, pixels = read(tmp_path / "a.ome.tif", [8, 0])
    assert (list(found), pixels.dtype) == (names, np.dtype(dtype).newbyteorder("="))
    assert pixels == pytest.approx(np.dstack([stored[8], stored[0]]), rel=1e-6)


def test_focus_stack_gives_its_brightest_values(tmp_path):
    stored = planes(2, "uint16", depth=(3,))
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata={"axes": "ZCYX"})
    names, pixels = read(tmp_path / "a.tif", [1])
    assert names == ("", "")
    assert (pixels[..., 0] == stored[:, 1].max(axis=0)).all()


def test_grey_picture_is_one_channel_and_nothing_lies_beyond_it(tmp_path):
    stored = planes(1, "uint16")[0] * 300
    Image.fromarray(stored).save(tmp_path / "a.png")
    names, pixels = read(tmp_path / "a.png", [0], WHOLE.grown(4))
    assert names == ("",)
    assert (pixels[..., 0] == np.pad(stored, 4)).all()


@pytest.mark.parametrize("mpp", [0.3, 0.8, 4])
def test_resampled_ramp_keeps_its_values_whichever_box_is_read(tmp_path, mpp):
    x_um = (np.arange(96, dtype=np.float32) + 0.5) * 0.5
    stored = np.tile(x_um, (5, 80, 1)) * np.arange(1, 6, dtype=np.float32)[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack")
    box = Box(*(round(um / mpp) for um in (16, 8, 32, 32)))
    _, pixels = read(tmp_path / "a.tif", range(5), box, mpp)
    expected = (np.arange(box.left, box.right) + 0.5) * mpp
    assert pixels[0, :, 4] == pytest.approx(5 * expected, rel=0.005)
    _, wider = read(tmp_path / "a.tif", range(5), box.grown(2), mpp)
    assert (wider[2:-2, 2:-2] == pixels).all()


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("small_vectra.qptiff", ("DAPI", "FITC", "Cy3")),
        ("vsi-ets-test-jpg2k.vsi", ("C405", "C488")),
        ("nuc_small_new_red.czi", ("nuclei",)),
        ("test3-TRITC 2 (560).ndpi", ("red", "green", "blue")),
    ],
)
def test_vendors_files_name_their_channels_and_show_signal(data, name, channels):
    with open_slide(data / "slides/fluorescent" / name) as slide:
        scene = slide.scenes[0]
        middle = Box(*np.divide(scene.extent[:2] * 2, 2).astype(int).tolist()).grown(100)
        pixels, unreadable = scene.read_channels(middle, scene.extent.pixel_size.mpp, [0])
        assert (scene.channels.names, unreadable) == (channels, [])
        assert pixels.std() > 0
