"""A drawn joint of known areas, and a tissue model that tells its tissues by colour."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pathotyper.models.bundles import TissueManifest, write_bundle

COLOURS = {
    "background": (244, 244, 244),
    "synovium": (200, 110, 220),
    "cortical-bone": (255, 115, 190),
}
"""Hues of H&E, since no model learns from the cells of a slide that has another stain."""
DISC_UM = (200, 200, 170)
"""Of synovium: its centre's x and y, and its radius."""
SLAB_UM = [(410, 40), (600, 70), (570, 370), (430, 340)]


def draw_knee(path, mpp, disc_scale=1.0):
    """The disc holds twelve nuclei, six on each side of its centre."""
    image = Image.new("RGB", (round(640 / mpp), round(400 / mpp)), COLOURS["background"])
    pen, centre = ImageDraw.Draw(image), np.array(DISC_UM[:2])
    # Pillow fills the pixels on an outline too, which adds half a pixel all round.
    pen.circle(
        (centre / mpp - 0.5).tolist(), DISC_UM[2] * disc_scale / mpp - 0.5, COLOURS["synovium"]
    )
    pen.polygon((np.array(SLAB_UM) / mpp).ravel().tolist(), COLOURS["cortical-bone"])
    for offset in [(x, y) for x in (-50, -20, 20, 50) for y in (-30, 0, 30)]:
        pen.circle(((centre + offset) / mpp).tolist(), 3.5 / mpp, (70, 30, 120))
    image.save(path)
    return path


def write_knee_bundle(folder):
    """Each square of 4 × 4 pixels gets the class whose colour is nearest to its mean."""
    onnx = pytest.importorskip("onnx")
    colours = np.array(list(COLOURS.values()), np.float32)
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        knee (uint8[n, h, w, 3] pixels) => (float[n, 3, rows, columns] scores) {
            real = Cast <to = 1> (pixels)
            planes = Transpose <perm = [0, 3, 1, 2]> (real)
            means = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (planes)
            scores = Conv (means, weights, biases)
        }""")
    arrays = {"weights": colours[..., None, None], "biases": -(colours**2).sum(axis=1) / 2}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in arrays.items())
    manifest = TissueManifest(
        name="knee",
        version="1",
        mpp=1.0,
        classes=tuple(COLOURS),
        background="background",
        excluded=(),
        training_data=(),
        licence="CC0",
    )
    write_bundle(folder, manifest, model.SerializeToString())
    return folder
