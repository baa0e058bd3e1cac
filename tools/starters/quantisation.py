"""From a network in floats to one in eight-bit integers, which a CPU runs about twice as fast."""

import contextlib
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from pathotyper.core.arrays import Bytes


def to_int8(model: bytes, images: Iterable[Bytes]) -> bytes:
    """`images` are of one size, and as varied as those to come, since they set each layer's range.

    The convolutions from which the outputs are read stay in floats: steps in a map of heat would
    make plateaus of its peaks.
    """
    network = onnx.load_from_string(model)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        prepared, out = Path(scratch, "prepared.onnx"), Path(scratch, "int8.onnx")
        quantization.quant_pre_process(
            network, prepared, skip_optimization=True, skip_symbolic_shape=True
        )
        quantization.quantize_static(
            prepared,
            out,
            _Images(network.graph.input[0].name, images),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            nodes_to_exclude=_last_convolutions(network.graph),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Without VNNI, a CPU's sums saturate unless the weights keep to seven bits.
            reduce_range=True,
            calibrate_method=quantization.CalibrationMethod.Percentile,
        )
        return out.read_bytes()


def _last_convolutions(graph: onnx.GraphProto) -> list[str]:
    """Those that feed no other convolution."""
    feeding: set[str] = set()
    last = []
    for node in reversed(graph.node):
        if feeding.intersection(node.output):
            feeding.update(node.input)
        elif node.op_type == "Conv":
            feeding.update(node.input)
            last.append(node.name)
    return last


class _Images(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, input_name: str, images: Iterable[Bytes]) -> None:
        self._feeds = ({input_name: image[None]} for image in images)

    def get_next(self) -> dict[str, Bytes] | None:
        return next(self._feeds, None)
