"""From torch to the ONNX form that bundles hold."""

import copy
import logging
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class _FromPixels(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> object:
        return self.network(pixels.permute(0, 3, 1, 2).float() / 255)


def to_onnx(network: nn.Module, outputs: Sequence[str], stride_px: int, channels: int = 3) -> bytes:
    """Export a network of (n, c, h, w) images in [0, 1] as one of (n, h, w, c) uint8 pixels.

    Any height and width that are multiples of `stride_px` will do.
    """
    wrapped = _FromPixels(copy.deepcopy(network)).cpu().eval()
    example = torch.zeros(2, 8 * stride_px, 12 * stride_px, channels, dtype=torch.uint8)
    images, rows, columns = map(torch.export.Dim, ("images", "rows", "columns"))
    return export(
        wrapped, example, {0: images, 1: stride_px * rows, 2: stride_px * columns}, outputs
    )


def export(
    network: nn.Module, example: Tensor, free_axes: dict[int, object], outputs: Sequence[str]
) -> bytes:
    """Export a network in evaluation mode whose one input, `pixels`, is like `example`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["pixels"],
            output_names=list(outputs),
            dynamic_shapes=(free_axes,),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes each node's stack trace, which holds the trainer's file paths.
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())
