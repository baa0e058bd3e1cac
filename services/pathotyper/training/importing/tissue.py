"""Wrapping a network that gives each pixel, or each square of pixels, a score for each class."""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto

from pathotyper.core.arrays import Floats
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import Manifest, TissueManifest, Windowing
from pathotyper.models.bundles.roles import GLASS, assign_roles, named_background
from pathotyper.stages.segmentation.blank import stained
from pathotyper.training.importing import samples
from pathotyper.training.importing.claims import Claims
from pathotyper.training.importing.graph import CHANNELS_FIRST, Graph

_MPP_RANGE = (0.2, 8.0)
_FREE = Windowing(stride_px=32, output_px=1, context_px=64, patch_px=256)
"""For a network that takes any size. Nearly all halve their input five times at most."""
_GAP_UM = 24.0
_CERTAIN = 1e4


class Wrapped(NamedTuple):
    manifest: Manifest
    model: bytes
    findings: list[str]
    """What the user should know, in sentences."""


def wrap_tissue(model: onnx.ModelProto, claims: Claims, name: str) -> Wrapped:
    claims.check(model, "a tissue model", _MPP_RANGE)
    if not claims.classes:
        raise BundleRejected("Name the model's classes, in order, with --classes a,b,c.")
    graph = Graph(model, claims.scale or "0-1")
    side_px = graph.side_px or _FREE.patch_px
    sample = samples.sample_image(claims, side_px)
    # Another shape shows a network that crops its input, or that only claims to take any size.
    glass_px = graph.side_px or side_px + _FREE.stride_px
    images = [sample, np.full((side_px, glass_px, 3), samples.GLASS, np.uint8)]
    raw = [values[0] for values in graph.try_on(images, graph.outputs[:1])]
    output_px = _output_px(raw, (side_px, glass_px), graph)
    scores = _class_scores(graph, raw[0].shape[0 if graph.channels_first else -1], claims.classes)
    (on_sample,), (on_glass,) = graph.try_on(images, [scores])

    background = named_background(claims.classes, claims.background) or GLASS
    shares = np.bincount(on_sample.argmax(axis=0).ravel(), minlength=len(claims.classes))
    called = (f"{c} {n / shares.sum():.0%}" for c, n in zip(claims.classes, shares, strict=True))
    findings = [f"On the sample, it calls {', '.join(called)}."]
    # A model of one tissue calls all others "background", and they must not vanish.
    if claims.sample and not claims.background and background.casefold() != GLASS:
        on_stain = on_sample.argmax(axis=0)[stained(sample)[::output_px, ::output_px]]
        if 2 * np.sum(on_stain == claims.classes.index(background)) > on_stain.size:
            findings.append(f"It calls most stained tissue {background}, so that is measured.")
            background = GLASS
    roles = assign_roles(claims.classes, background, claims.artefacts)
    findings.append(f"Not measured: {background}. To choose another class, give --background.")
    code = roles["classes"].index(background)
    if np.mean(on_glass.argmax(axis=0) == code) < 0.99:
        gap_px = round(_GAP_UM / claims.mpp / output_px) | 1
        scores = _with_glass(graph, scores, code, len(claims.classes), output_px, gap_px)
        findings.append(
            f"It takes bare glass for tissue, so a rule was added: a blank gap over {_GAP_UM:g} µm "
            f"wide is {background}."
        )
    windowing = _FREE.model_copy(update={"output_px": output_px})
    if graph.side_px:
        windowing = Windowing(
            stride_px=output_px,
            output_px=output_px,
            context_px=side_px // 8 // output_px * output_px,
            patch_px=side_px,
            fixed_size=True,
        )
    manifest = TissueManifest(
        name=name,
        version="1",
        mpp=claims.mpp,
        training_data=(),
        licence=claims.licence,
        windowing=windowing,
        **roles,
    )
    return Wrapped(manifest, graph.serialised({"scores": scores}), findings)


def _output_px(outputs: list[Floats], widths_px: tuple[int, int], graph: Graph) -> int:
    """The side of the square that one output describes."""
    if outputs[0].ndim == 3:
        shapes = [own.shape[1:] if graph.channels_first else own.shape[:2] for own in outputs]
        step = widths_px[0] // max(1, shapes[0][0])
        covered = [(rows * step, columns * step) for rows, columns in shapes]
        if covered == [(widths_px[0], w) for w in widths_px] and _FREE.stride_px % step == 0:
            return step
    raise BundleRejected(
        f"For an image of {widths_px[0]} × {widths_px[0]} pixels, the model's output has the shape "
        f"{' × '.join(map(str, outputs[0].shape)) or '1'}. It needs a map of scores for each class "
        "that covers the whole image, at full scale or a half, a quarter and so on."
    )


def _class_scores(graph: Graph, channels: int, classes: tuple[str, ...]) -> str:
    scores = graph.planes(graph.outputs[0])
    if (channels, len(classes)) == (1, 2):  # the probability, or the logit, of the second class
        even = 0.5 if graph.ends_in(graph.outputs[0], "Sigmoid") else 0.0
        return graph.add("Concat", graph.add("Sub", 2 * even, scores), scores, axis=1)
    if channels != len(classes):
        raise BundleRejected(
            f"The model scores {max(2, channels)} classes, but --classes names {len(classes)}."
        )
    return scores


def _with_glass(graph: Graph, scores: str, code: int, count: int, step: int, gap: int) -> str:
    """Scores in which the class `code`, which may be a new last one, wins on bare glass."""
    planes = graph.add("Transpose", graph.pixels, perm=CHANNELS_FIRST)
    planes = graph.add("AveragePool", planes, kernel_shape=[step] * 2, strides=[step] * 2)
    planes = graph.add("AveragePool", planes, kernel_shape=[3, 3], pads=[1] * 4)
    red, green, blue = (graph.take(planes, [channel], axis=1) for channel in range(3))
    # Both stains absorb green the most, and glass absorbs little of anything.
    tinted = graph.add("Greater", graph.add("Sub", graph.add("Max", red, blue), green), 14)
    marked = graph.add("Or", tinted, graph.add("Less", green, 170))

    def grown(mask: str) -> str:
        for shape in ([gap, 1], [1, gap]):
            mask = graph.add("MaxPool", mask, kernel_shape=shape, pads=[s // 2 for s in shape] * 2)
        return mask

    blank = grown(graph.add("Sub", 1, grown(graph.add("Cast", marked, to=TensorProto.FLOAT))))
    columns = [graph.take(scores, [index], axis=1) for index in range(count)]
    own = columns[code] if code < count else -_CERTAIN
    columns[code : code + 1] = [graph.add("Add", own, graph.add("Mul", blank, 2 * _CERTAIN))]
    return graph.add("Concat", *columns, axis=1)
