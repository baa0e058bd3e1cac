"""Small ONNX models, as other people might export them."""

import numpy as np
import onnx
from click.testing import CliRunner
from onnx import parser

from pathotyper.cli import main

PINK, BLUE, WHITE = (240, 60, 100), (90, 80, 200), (243, 243, 243)


def command(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def saved(path, signature, body, weights=(), **notes):
    text = f'<ir_version: 8, opset_import: ["" : 13]> foreign {signature} {{ {body} }}'
    model = parser.parse_model(text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), name)
        for name, value in dict(weights).items()
    )
    onnx.helper.set_model_props(model, notes)
    onnx.save(model, path)
    return path


def colour_model(path, colours=(WHITE, PINK, BLUE), side="h", last=False, pad=2, step=1, **notes):
    """Calls the colour nearest to the mean of 5 × 5 pixels. It expects values from 0 to 1."""
    centres = np.float32(colours) / 255
    weights = {"w": np.tile(centres[..., None, None] / 25, (5, 5)), "b": -(centres**2).sum(1) / 2}
    width = "w" if side == "h" else side
    body = f"s = Conv <pads = [{pad}, {pad}, {pad}, {pad}]> (x, w, b)\n"
    body += f"y = AveragePool <kernel_shape = [{step}, {step}], strides = [{step}, {step}]> (s)\n"
    if not last:
        signature = f"(float[1, 3, {side}, {width}] x) => (float[1, c, r, k] y)"
        return saved(path, signature, body, weights, **notes)
    body = f"x = Transpose <perm = [0, 3, 1, 2]> (i)\n{body}o = Transpose <perm = [0, 2, 3, 1]> (y)"
    return saved(path, f"(float[n, {side}, {width}, 3] i) => (float[n, r, k, c] o)", body, weights)


def hovernet(path, typed=True):
    """Reads its answers from the pixels: red and green are h and v, and blue is 0 for the first
    type, 100 for the second and 255 for background. It keeps 164 of 256 pixels."""
    mixes = {
        "tp": ([(0, 0, 0.2), (0, 0, -0.1), (0, 0, 0.1)], [-22.8, 5, -5]),
        "np": ([(0, 0, 0.05), (0, 0, -0.05)], [-8.9, 8.9]),
        "hv": ([(1 / 127.5, 0, 0), (0, 1 / 127.5, 0)], [-1, -1]),
    }
    names = list(mixes)[not typed :]
    weights = {"start": [46, 46], "stop": [210, 210], "axes": [2, 3]}
    body = "middle = Slice (x, start, stop, axes)\n"
    for name in names:
        weights[f"w{name}"] = np.float32(mixes[name][0])[..., None, None]
        weights[f"b{name}"] = np.float32(mixes[name][1])
        body += f"{name} = Conv (middle, w{name}, b{name})\n"
    outputs = ", ".join(f"float[n, c{name}, 164, 164] {name}" for name in names)
    return saved(path, f"(float[n, 3, 256, 256] x) => ({outputs})", body, weights)
