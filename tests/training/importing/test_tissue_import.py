import json
import re
from itertools import pairwise

import numpy as np
import onnx
import pytest
import shapely
from PIL import Image
from shapely.affinity import rotate

from pathotyper.analysis.protocol import choose_protocol
from pathotyper.models.bundles import open_bundle
from tests.support.foreign_models import BLUE, PINK, WHITE, colour_model, command, saved
from tests.support.tissue_maps import tissue_map

DISC_UM, BOX_UM = shapely.Point(230, 210).buffer(150, 64), rotate(shapely.box(421, 33, 583, 391), 7)
CLASSES = ("--classes", "glass,muscle,bone")


def imported(model, *options, mpp=0.7):
    done = command(
        "models", "import", model, "--out", model.with_name("own"), "--mpp", mpp, *options
    )
    assert done.exit_code == 0, done.output
    return model.with_name("own")


def shapes(folder, mpp):
    y, x = ((axis + 0.5) * mpp for axis in np.ogrid[: round(420 / mpp), : round(620 / mpp)])
    image = np.full((y.size, x.size, 3), WHITE, np.uint8)
    image[np.hypot(x - 230, y - 210) < 150] = PINK
    corners = BOX_UM.exterior.coords
    sides = [(c - a) * (y - b) > (d - b) * (x - a) for (a, b), (c, d) in pairwise(corners)]
    image[np.all(sides, axis=0)] = BLUE
    Image.fromarray(image).save(folder / "shapes.png", compress_level=1)
    return folder / "shapes.png"


def assert_true_areas(areas_mm2):
    expected = {"muscle": np.pi * 0.15**2, "bone": BOX_UM.area / 1e6, "out_of_focus": 0}
    assert areas_mm2 == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("slide_mpp", "model_mpp"), [(0.173, 0.7), (0.253, 1.0), (0.499, 1.3)])
def test_known_shapes_have_their_areas_and_places(tmp_path, slide_mpp, model_mpp):
    bundle = imported(colour_model(tmp_path / "m.onnx"), *CLASSES, mpp=model_mpp)
    mapped = tissue_map(shapes(tmp_path, slide_mpp), slide_mpp, [bundle], tmp_path)
    assert_true_areas(mapped.areas_mm2)
    disc = shapely.from_wkb(mapped.regions[0].outline_wkb)
    assert disc.centroid.distance(DISC_UM.centroid) < 0.3


@pytest.mark.parametrize(
    ("form", "vote"), [({"side": 224}, False), ({"last": True, "step": 2}, False), ({}, True)]
)
def test_fixed_sizes_other_layouts_and_voting_give_the_same_areas(tmp_path, form, vote):
    bundle = imported(colour_model(tmp_path / "m.onnx", **form), *CLASSES)
    mapped = tissue_map(shapes(tmp_path, 0.5), 0.5, [bundle], tmp_path, vote=vote)
    assert_true_areas(mapped.areas_mm2)


def test_glass_is_no_tissue_to_a_model_that_has_no_class_for_it(tmp_path):
    bundle = imported(colour_model(tmp_path / "m.onnx", (PINK, BLUE)), "--classes", "muscle,bone")
    areas = tissue_map(shapes(tmp_path, 0.5), 0.5, [bundle], tmp_path).areas_mm2
    assert areas.pop("out_of_focus") == 0
    assert areas == pytest.approx({"muscle": np.pi * 0.15**2, "bone": 0.058}, rel=0.04)


def test_single_logit_is_two_classes(tmp_path):
    weights = {"w": np.float32([0, -1, 0]).reshape(1, 3, 1, 1), "b": np.float32([0.75])}
    signature = "(float[1, 3, h, k] x) => (float[1, 1, h, k] y)"
    model = saved(tmp_path / "m.onnx", signature, "y = Conv (x, w, b)", weights)
    bundle = imported(model, "--classes", "background,tissue")
    areas = tissue_map(shapes(tmp_path, 0.5), 0.5, [bundle], tmp_path).areas_mm2
    assert areas.pop("out_of_focus") == 0
    assert areas == pytest.approx({"tissue": (DISC_UM.area + BOX_UM.area) / 1e6}, rel=0.01)


def test_background_that_is_other_tissue_is_measured(tmp_path):
    slide, model = shapes(tmp_path, 0.5), colour_model(tmp_path / "m.onnx", (PINK, BLUE))
    bundle = imported(model, "--classes", "background,bone", "--sample", slide, "--sample-mpp", 0.5)
    areas = tissue_map(slide, 0.5, [bundle], tmp_path).areas_mm2
    assert areas.pop("out_of_focus") == 0
    assert areas == pytest.approx({"background": np.pi * 0.15**2, "bone": 0.058}, rel=0.04)


def test_halo_follows_the_model(tmp_path):
    bundle = imported(colour_model(tmp_path / "m.onnx"), *CLASSES, mpp=2)
    assert choose_protocol().settings.halo_px == 48
    assert choose_protocol(models=[bundle]).settings.halo_px * 0.5 == 64 * 2


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        ({}, ("--classes", "glass,muscle"), "scores 3 classes, but --classes names 2"),
        ({}, (), "Name the model's classes"),
        ({"pad": 0}, CLASSES, "output has the shape 3 × 252 × 252"),
        ({"mpp": "0.25"}, CLASSES, "states a pixel size of 0.25"),
        ({"classes": '["glass", "bone", "muscle"]'}, CLASSES, "glass, bone, muscle, in that order"),
        ({}, (*CLASSES, "--mpp", 40), "pixel size of 40 µm does not fit"),
        ({}, (*CLASSES, "--kind", "hovernet", "--mpp", 0.25), "outputs np, hv"),
        ({"colours": [(np.nan,) * 3] * 3}, CLASSES, "NaN"),
    ],
)
def test_mismatch_is_refused_and_nothing_is_written(tmp_path, form, options, message):
    model = colour_model(tmp_path / "m.onnx", **form)
    done = command("models", "import", model, "--out", tmp_path / "own", "--mpp", 1, *options)
    assert (done.exit_code, done.output.count("\n")) == (1, 1)
    assert message in done.output
    assert not (tmp_path / "own").exists()


def test_files_that_are_no_segmenter_are_refused(tmp_path):
    (tmp_path / "weights.pth").write_bytes(b"PK\x03\x04 not a graph")
    saved(tmp_path / "grey.onnx", "(float[1, 1, h, w] x) => (float[1, 1, h, w] y)", "y = Relu (x)")
    pooled = "p = GlobalAveragePool (x)\ny = Flatten (p)"
    saved(tmp_path / "tiles.onnx", "(float[1, 3, h, w] x) => (float[1, 3] y)", pooled)
    refusals = {"weights.pth": "not a whole ONNX", "grey.onnx": "RGB", "tiles.onnx": "the shape 3."}
    for name, message in refusals.items():
        arguments = (tmp_path / name, "--out", tmp_path / "own", "--mpp", 1, *CLASSES)
        assert message in command("models", "import", *arguments).output


def test_sample_is_tried_unless_it_is_too_coarse(tmp_path):
    model, sample = colour_model(tmp_path / "m.onnx"), shapes(tmp_path, 1)
    arguments = ("models", "import", model, "--out", tmp_path / "own", *CLASSES, "--sample", sample)
    assert "too coarse" in command(*arguments, "--sample-mpp", 1, "--mpp", 0.5).output
    found = command(*arguments, "--sample-mpp", 1, "--mpp", 0.8).output
    assert int(re.search(r"glass (\d+)%", found)[1]) < 25  # the whole slide has 51%
    assert "is not empty" in command(*arguments, "--sample-mpp", 1, "--mpp", 1).output


def test_list_and_show_describe_starters_and_own_bundles(tmp_path):
    bundle = imported(colour_model(tmp_path / "m.onnx"), "--classes", "BG,marrow fat,Artifact")
    (tmp_path / "torn").mkdir()
    for name in ("manifest.json", "model.onnx"):
        (tmp_path / "torn" / name).write_text("{")
    lines = command("models", "list", tmp_path).output.splitlines()
    assert any(line.startswith("cells (starter)") and "plasma" in line for line in lines)
    assert lines[-2].split()[:4] == [str(bundle), "tissue", "0.7", open_bundle(bundle).sha256[:12]]
    assert "damaged" in lines[-1]
    shown = command("models", "show", bundle).output
    for role in ("BG (background", "marrow fat (tissue, with", "Artifact (artefact"):
        assert role in shown
    assert json.loads(command("models", "show", "nuclei", "--json").output)["mpp"] == 0.5


def test_weights_in_a_second_file_are_taken_in_or_asked_for(tmp_path):
    """As torch exports them by default."""
    path = colour_model(tmp_path / "unet.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
    bundle = open_bundle(imported(path, *CLASSES))
    (tmp_path / "w").unlink()
    weights = onnx.load(bundle.model_path, load_external_data=False).graph.initializer
    assert [len(tensor.raw_data) for tensor in weights] == [3 * 3 * 25 * 4, 3 * 4]
    done = command("models", "import", path, "--out", tmp_path / "other", "--mpp", 1, *CLASSES)
    assert "weights in another file" in done.stderr


@pytest.mark.parametrize(("ir_version", "opset"), [(99, 13), (8, 99)])
def test_a_model_that_is_too_new_is_said_to_be(tmp_path, ir_version, opset):
    model = onnx.load(path := colour_model(tmp_path / "unet.onnx"))
    model.ir_version, model.opset_import[0].version = ir_version, opset
    onnx.save(model, path)
    done = command("models", "import", path, "--out", tmp_path / "own", "--mpp", 1, *CLASSES)
    assert "too new for this ONNX Runtime" in done.stderr
