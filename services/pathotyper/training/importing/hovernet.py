"""Wrapping a HoVer-Net: its outputs `np`, `hv` and perhaps `tp`, for `stages.nuclei.hovernet`."""

import numpy as np
import onnx

from pathotyper.core.arrays import Floats
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import Decoding, NucleiManifest, Windowing
from pathotyper.models.bundles.roles import named_background
from pathotyper.training.importing.claims import Claims
from pathotyper.training.importing.graph import CHANNELS_LAST, Graph
from pathotyper.training.importing.samples import sample_image
from pathotyper.training.importing.tissue import Wrapped

_MPP_RANGE = (0.2, 0.55)
_BRANCHES = ("tp", "np", "hv")
"""In the order of the authors' code and of TIAToolbox, for outputs that have other names."""
_FAST_PATCH_PX = 256
_DECODING = Decoding(foreground=0.5, peak=0.5, min_area_um2=2.5)


def names_its_branches(model: onnx.ModelProto) -> bool:
    return {"np", "hv"} <= {output.name for output in model.graph.output}


def wrap_hovernet(model: onnx.ModelProto, claims: Claims, name: str) -> Wrapped:
    claims.check(model, "a HoVer-Net", _MPP_RANGE)
    graph = Graph(model, claims.scale or "0-255")
    if len(graph.outputs) not in (2, 3):
        raise BundleRejected(
            f"A HoVer-Net has the outputs np, hv and perhaps tp. This has {len(graph.outputs)}."
        )
    named = set(graph.outputs) <= set(_BRANCHES) and names_its_branches(model)
    branches = graph.outputs if named else _BRANCHES[-len(graph.outputs) :]
    planes = dict(zip(branches, map(graph.planes, graph.outputs), strict=True))
    side_px = graph.side_px or _FAST_PATCH_PX
    (values,) = graph.try_on([sample_image(claims, side_px)], list(planes.values()))
    seen = dict(zip(branches, values, strict=True))
    margin_px = _margin_px(seen, side_px)
    types = _types(claims.classes, len(seen["tp"]) - 1 if "tp" in seen else 0)

    def chances(branch: str, channels: list[int]) -> str:
        """Return probabilities of shape (n, height, width, channels)."""
        value = graph.add("Transpose", graph.take(planes[branch], channels, 1), perm=CHANNELS_LAST)
        if seen[branch].min() >= 0 and np.allclose(seen[branch].sum(axis=0), 1, atol=1e-3):
            value = graph.add("Log", graph.add("Add", value, 1e-9))
        return graph.add("Softmax", value, axis=3)

    nuclear = chances("np", [0, 1])
    outputs = {
        "foreground": graph.take(nuclear, 1, axis=3),
        "hover": planes["hv"],
        "activations": chances("tp", [*range(1, len(types) + 1)]) if types else nuclear,
    }
    manifest = NucleiManifest(
        name=name,
        version="1",
        mpp=claims.mpp,
        classes=types or ("nucleus",),
        training_data=(),
        licence=claims.licence,
        decoding=_DECODING,
        hovernet=Windowing(
            stride_px=1, output_px=1, context_px=margin_px, patch_px=side_px, fixed_size=True
        ),
    )
    findings = [
        f"It calls {np.mean(seen['np'].argmax(axis=0)):.0%} of the sample nucleus.",
        f"Cells will be {'given its own types' if types else 'untyped'}, with no pathotype, until "
        "`pathotyper train cells` makes a classifier for this model.",
    ]
    return Wrapped(manifest, graph.serialised(outputs), findings)


def _margin_px(seen: dict[str, Floats], side_px: int) -> int:
    """What the network's valid convolutions take from each edge."""
    side = seen["np"].shape[-1]
    fits = seen["np"].shape == seen["hv"].shape == (2, side, side)
    if (
        not fits
        or seen.get("tp", seen["np"]).shape[1:] != (side, side)
        or side > side_px
        or (side_px - side) % 2
    ):
        shapes = ", ".join(f"{k} {' × '.join(map(str, v.shape))}" for k, v in seen.items())
        raise BundleRejected(
            f"The outputs have the shapes {shapes}. A HoVer-Net's np and hv have two channels, and "
            "all cover the same square in the middle of its input."
        )
    return int(side_px - side) // 2


def _types(classes: tuple[str, ...], count: int) -> tuple[str, ...]:
    if len(classes) == count + 1 and (not count or named_background(classes[:1], None)):
        return classes[1:]
    if len(classes) != count:
        raise BundleRejected(
            f"The model has {count} classes of nucleus besides the background, but --classes names "
            f"{len(classes)}."
        )
    return classes
