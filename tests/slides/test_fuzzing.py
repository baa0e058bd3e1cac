import shutil
import subprocess
import sys

import pytest
import tifffile
from PIL import Image

from tests.support.slide_files import write_mrxs, write_pyramid
from tests.support.stained import tissue

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")


def test_random_damage_ends_in_pixels_or_a_refusal(tmp_path, pytestconfig):
    image = tissue(128, 192)
    write_pyramid(tmp_path / "a.tif", [image, image[::2, ::2]], 0.5, compression="jpeg")
    tifffile.imwrite(tmp_path / "a.ome.tif", image, tile=(64, 64), compression="zlib")
    for name in ("a.png", "a.jpg"):
        Image.fromarray(image).save(tmp_path / name)
    (tmp_path / "m").mkdir()
    write_mrxs(tmp_path / "m/a.mrxs", {(1, 1): image[:64, :64], (2, 1): image[64:, :64]})
    shutil.make_archive(tmp_path / "a", "zip", tmp_path, "m")

    # In a new process, since one with threads cannot safely fork.
    command = [sys.executable, "-m", "tests.support.fuzzing", "16", *tmp_path.glob("a.*")]
    printed = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    rows = [line.split("\t") for line in printed.splitlines()]
    assert sum(int(count) for *_, count in rows) == 5 * 16
    for name, kind, outcome, _ in rows:
        # Where there is no checksum, a changed byte may still decode.
        unchecked = kind in ("header", "bytes") and name not in ("a.png", "a.zip")
        allowed = {"right", "refused", "reported"} | ({"other pixels"} if unchecked else set())
        assert outcome in allowed, (name, kind)
