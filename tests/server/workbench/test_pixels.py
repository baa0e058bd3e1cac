import io

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image

from pathotyper.errors import ObjectMissing
from pathotyper.server.workbench.pixels import read_closeup, read_tile
from tests.support.calls import problem
from tests.support.samples import until
from tests.support.slide_files import per_cm

SPOT = 1100, 700


def spotted(path, x_um, y_um):
    """White, with a black square of 16 px that is centred on `SPOT`."""
    image = np.full((900, 1300, 3), 255, np.uint8)
    image[SPOT[1] - 8 : SPOT[1] + 8, SPOT[0] - 8 : SPOT[0] + 8] = 0
    tifffile.imwrite(path, image, tile=(256, 256), **per_cm(x_um, y_um))
    return path


def centre_of_dark(jpeg):
    rows, columns = np.nonzero(np.asarray(Image.open(io.BytesIO(jpeg)).convert("L")) < 128)
    return columns.mean() + 0.5, rows.mean() + 0.5


@pytest.mark.parametrize(
    ("pixel_um", "tile", "expected"),
    [
        ((0.253, 0.253), (0, 2, 1), (1100 - 1024, 700 - 512)),
        ((0.253, 0.253), (2, 0, 0), (275, 175)),
        ((0.25, 0.5), (1, 1, 1), (550 - 512, 700 - 512)),
    ],
)
def test_tile_shows_a_spot_where_it_lies(tmp_path, pixel_um, tile, expected):
    file = spotted(tmp_path / "a.tif", *pixel_um)
    assert centre_of_dark(read_tile(file, None, (), 0, *tile)) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("pixel_um", [(0.25, 0.25), (0.25, 0.5)])
def test_closeup_is_centred_on_its_point(tmp_path, pixel_um):
    closeup = read_closeup(spotted(tmp_path / "a.tif", *pixel_um), None, (), 0, *SPOT, 40)
    assert centre_of_dark(closeup) == pytest.approx((80, 80), abs=0.3)


def test_label_and_macro_images_are_no_scenes(data):
    slide = data / "slides/brightfield/cmu-1-small-region.svs"
    with tifffile.TiffFile(slide) as tiff:
        assert {"Label", "Macro"} <= {series.name for series in tiff.series}
    with pytest.raises(ObjectMissing):
        read_tile(slide, None, (), 1, 0, 0, 0)


def test_api_outlives_the_process_that_decodes_its_tiles(analysed, embedded):
    user, biopsy = analysed
    tile = f"/v1/biopsies/{biopsy}/slides/0/scenes/0/tile"
    before = user.call("GET", tile).data
    (api,) = psutil.Process(embedded.processes["serve"].pid).children()
    reading = [
        p for p in [api, *api.children()] if f"view-{biopsy}-slide-0/c" in str(p.open_files())
    ]
    assert reading
    assert api not in reading
    for process in reading:
        process.kill()
    assert user.call("GET", tile).data == before


def test_deleting_a_biopsy_removes_the_viewers_copies(user, embedded):
    path = user.reported()
    routes = [f"{path}/slides/0/scenes/0/tile", f"{path}/versions/1/slides/0/scenes/0/outlines"]
    assert [user.call("GET", route).status for route in routes] == [200, 200]

    def copies():
        return list(embedded.settings["data"].glob(f"cache/view-{path.rpartition('/')[2]}*"))

    assert len(copies()) == 3
    user.call("DELETE", path)
    until(lambda: not copies())
    problem(user.call("GET", routes[0]), 404)
