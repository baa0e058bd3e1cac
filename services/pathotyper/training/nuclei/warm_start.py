"""A network that starts from a bundle's weights."""

from typing import cast

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import Bundle, NucleiManifest
from pathotyper.training.nuclei.network import Student

_NEW_CHANNEL_SPREAD = 0.1


def warm_student(start: Bundle[NucleiManifest], wanted: NucleiManifest) -> Student:
    """Return the bundle's network, with its first and last layers fitted to the wanted manifest."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        student = Student(len(wanted.channels) or 3, len(wanted.classes))
        fold_norms(student)  # as an export does
        weights = _convolutions(start)
        if wanted.channels != start.manifest.channels:
            first = "fine.0.0.weight"
            weights[first] = _for_channels(weights[first], len(wanted.channels))
    if len(wanted.classes) == 1 or wanted.classes != start.manifest.classes:
        weights |= student.decoder.types.state_dict(prefix="decoder.types.")
    try:
        student.load_state_dict(weights)
    except RuntimeError:
        raise BundleRejected(
            f"Training cannot start from {start.folder}: `train nuclei` did not make its network."
        ) from None
    return student


def fold_norms(student: Student) -> None:
    """Fold each batch norm into its convolution. A CPU's small batches would make them noisy."""
    for block in student.modules():
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
            fused = fuse_conv_bn_eval(cast(nn.Conv2d, block[0].eval()), block[1].eval())
            block[0], block[1] = fused, nn.Identity()


def _convolutions(bundle: Bundle[NucleiManifest]) -> dict[str, Tensor]:
    graph = onnx.load(bundle.model_path).graph
    values = {one.name: torch.tensor(numpy_helper.to_array(one)) for one in graph.initializer}
    return {
        f"{node.input[1].partition('student.')[2].removesuffix('weight')}{part}": values[name]
        for node in graph.node
        if node.op_type == "Conv"
        for part, name in zip(("weight", "bias"), node.input[1:], strict=False)
    }


def _for_channels(weight: Tensor, channels: int) -> Tensor:
    """The first channel is read as the old network read grey, and the others hardly at all."""
    grey = weight.sum(1, keepdim=True)
    others = torch.randn_like(grey.repeat(1, channels - 1, 1, 1)) * grey.std()
    return torch.cat([grey, _NEW_CHANNEL_SPREAD * others], 1)
