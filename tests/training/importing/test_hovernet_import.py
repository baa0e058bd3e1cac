import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from pathotyper.analysis.protocol import choose_protocol
from tests.support.analyses import read_result, run
from tests.support.foreign_models import colour_model, command, hovernet

RADIUS_PX = 16


def touching_pairs():
    """An image for `hovernet`, and each nucleus's centre and type. Some lie on seams."""
    image = np.full((420, 600, 3), (128, 128, 255), np.uint8)
    y, x = np.indices(image.shape[:2]) + 0.5
    firsts = [(left, top) for left in range(76, 520, 90) for top in range(46, 380, 70)]
    centres = np.array([(left + step, top) for left, top in firsts for step in (0, 31)])
    types = np.arange(len(centres)) // 2 % 2
    for (left, top), kind in zip(centres, types, strict=True):
        inside = np.hypot(x - left, y - top) < RADIUS_PX
        hover = np.stack([x - left, y - top], axis=-1)[inside] / RADIUS_PX
        image[inside, :2], image[inside, 2] = np.rint(127.5 + 127.5 * hover), 100 * kind
    return image, centres, types


def test_analysis_gives_each_nucleus_once_with_its_own_type_and_no_pathotype(tmp_path):
    image, centres, types = touching_pairs()
    Image.fromarray(image).save(tmp_path / "slide.png")
    everything = colour_model(tmp_path / "t.onnx", [(255, 255, 255), (128, 128, 200)])
    for model, options in (
        (hovernet(tmp_path / "h.onnx"), ("--mpp", 0.25, "--classes", "background,round,other")),
        (everything, ("--mpp", 1, "--classes", "glass,tissue")),
    ):
        done = command("models", "import", model, "--out", model.with_suffix(""), *options)
        assert done.exit_code == 0, done.output

    bundles = ("--model", tmp_path / "h", "--model", tmp_path / "t")
    options = ("--mpp", 0.25, "--block-size", 256, "--workers", 1, "--out", tmp_path / "out")
    done = run("analyze", tmp_path / "slide.png", *bundles, *options)

    assert done.returncode == 0, done.stderr
    report, cells = (result := read_result(tmp_path / "out" / "slide")).report, result.cells
    distance_px, nearest = KDTree(cells[["x", "y"]]).query(centres)
    assert len(cells) == len(centres)
    assert distance_px.max() < 1
    assert cells["area_um2"].to_numpy() == pytest.approx(np.pi * 4**2, rel=0.05)
    assert cells["cell_type"].iloc[nearest].tolist() == [("round", "other")[t] for t in types]
    assert "pathotype" not in report
    assert "No pathotype is given" in (tmp_path / "out" / "slide" / "report.html").read_text()


def test_without_a_type_branch_it_takes_no_classes(tmp_path):
    arguments = ("models", "import", hovernet(tmp_path / "h.onnx", typed=False), "--mpp", 0.25)
    refused = command(*arguments, "--out", tmp_path / "h", "--classes", "a,b")
    assert "has 0 classes of nucleus" in refused.output
    assert "untyped" in command(*arguments, "--out", tmp_path / "h").output
    assert choose_protocol(models=[tmp_path / "h"]).assay.resolution.working_mpp == 0.25
