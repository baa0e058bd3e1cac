import json
import shutil

import numpy as np
import pytest
import zarr

from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.client.packing import Slide, pack
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides import open_slide, slide_sha256
from pathotyper.slides.incoming import examine_slide
from tests.support.slide_files import BLUE, flat, noise, read_whole


def write_zarr(path, levels, version=2, series="", labels=()):
    """`levels` have the axes t, c, z, y and x, and start at 0.25 µm."""
    root = zarr.open_group(path, mode="w", zarr_format=version)
    image = root.create_group(series) if series else root
    datasets = []
    for number, level in enumerate(levels):
        shards = (1, 3, 1, 64, 64) if version == 3 else None
        image.create_array(str(number), data=level, chunks=(1, 1, 1, 32, 32), shards=shards)
        scale = {"type": "scale", "scale": [1, 1, 1, 0.25 * 2**number, 0.25 * 2**number]}
        datasets.append({"path": str(number), "coordinateTransformations": [scale]})
    axes = [{"name": name} | ({"unit": "micrometer"} if name in "zyx" else {}) for name in "tczyx"]
    header = {
        "multiscales": [{"axes": axes, "datasets": datasets}],
        "omero": {"channels": [{"label": label} for label in labels]},
    }
    image.attrs.update({"ome": header} if version == 3 else header)
    return path


def stack(*planes):
    return np.stack(planes).transpose(3, 0, 1, 2)[None]


@pytest.mark.parametrize(("version", "series"), [(2, ""), (2, "0"), (3, "")])
def test_colour_image_is_read_in_focus_and_through_its_pyramid(tmp_path, version, series):
    picture, half = noise(), flat(BLUE, 48, 40)
    picture[:32, :32] = 0
    levels = [stack(~picture, picture, ~picture), stack(half, half, half)]
    path = write_zarr(tmp_path / "a.ome.zarr", levels, version, series)
    with open_slide(path) as slide:
        (scene,) = slide.scenes
        assert (scene.extent, scene.brightfield) == ((96, 80, (0.25, 0.25)), True)
        assert (scene.read(scene.extent.box_at(0.5), 0.5).pixels == BLUE).all()
    picture[:32, :32] = 255
    assert np.array_equal(read_whole(path), picture)


def test_named_markers_are_channels_at_their_brightest(tmp_path):
    names = ("DAPI", "CD3", "CD20")
    with open_slide(
        write_zarr(tmp_path / "a.zarr", [stack(noise(), ~noise())], labels=names)
    ) as slide:
        (scene,) = slide.scenes
        assert (scene.brightfield, scene.channels.names) == (False, names)
        pixels = scene.read_channels(Box(0, 0, 96, 80), 0.25, [2, 0]).pixels
    assert np.array_equal(pixels, np.maximum(noise(), ~noise())[..., [2, 0]])


def test_folder_is_one_slide_with_one_hash_here_and_on_a_server(tmp_path):
    path = write_zarr(tmp_path / "scans/knee.ome.zarr", [stack(noise())])
    (biopsy,) = collect_biopsies([path.parent], mpp=None, roi=None, exclude=None)
    assert (biopsy.name, biopsy.slides[0].path) == ("knee", path)
    digest = slide_sha256(path)
    assert examine_slide(pack(Slide(path), tmp_path / "sent").file, None).sha256 == digest
    shutil.copy(path / "0/0.0.0.0.0", path / "0/0.0.0.0.1")
    assert slide_sha256(path) != digest


def test_codec_that_is_not_listed_is_refused(tmp_path):
    header = write_zarr(tmp_path / "a.zarr", [stack(noise())]) / "0/.zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"compressor": {"id": "bz2"}}))
    with pytest.raises(SlideRejected, match="compression is not supported"):
        open_slide(tmp_path / "a.zarr")
