"""A foreign ONNX graph, and the nodes that are added before and after it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pathotyper.core.arrays import Floats, Ints, Rgb
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles.network import Network
from pathotyper.models.bundles.windowing import MAX_PATCH_PX

SCALES = {
    "0-1": ((0, 0, 0), (255, 255, 255)),
    "0-255": ((0, 0, 0), (1, 1, 1)),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
"""What is taken from each 8-bit channel, and what the rest is divided by."""
CHANNELS_FIRST, CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)

_OLDEST_OPSET = 11
_MAX_BYTES = 2**31 - 2**20


def read_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception:  # protobuf and the system each have their own
        model = onnx.ModelProto()
    if not model.graph.output:
        raise BundleRejected(
            f"{path} is not a whole ONNX model. docs/models.md shows how to export one from torch."
        )
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except Exception:  # the checker of its paths, the system and NumPy each have their own
        raise BundleRejected(
            f"{path} keeps its weights in another file, such as {path.name}.data, which is "
            "missing, cut short or a link. Copy that file into the same folder."
        ) from None
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=0)
    if opset < _OLDEST_OPSET:
        raise BundleRejected(
            f"The model has opset {opset}. Export it with {_OLDEST_OPSET} or later."
        )
    if sum(len(tensor.raw_data) for tensor in model.graph.initializer) > _MAX_BYTES:
        raise BundleRejected("The model's weights exceed 2 GB, which one ONNX file cannot hold.")
    return model


class Graph:
    """A foreign model with added nodes.

    It takes (n, height, width, 3) bytes, as every bundle's network does.
    """

    def __init__(self, model: onnx.ModelProto, scale: str) -> None:
        self._model = model
        self._nodes: list[onnx.NodeProto] = []
        weights = {tensor.name for tensor in model.graph.initializer}
        given, *others = [value for value in model.graph.input if value.name not in weights] or [
            None
        ]
        sides = (
            [d.dim_value if d.dim_value > 0 else None for d in given.type.tensor_type.shape.dim]
            if given
            else []
        )
        if (
            not given
            or others
            or len(sides) != 4
            or 3 not in sides[1::2]
            or sides[0] not in (1, None)
        ):
            shown = " × ".join(str(side or "any") for side in sides)
            raise BundleRejected(
                f"The model's input has the shape {shown or 'of no image'}"
                f"{f', and it has {len(others)} more' * bool(others)}. It needs a single input of "
                "RGB images: n × 3 × height × width or n × height × width × 3, with n free or 1."
            )
        self.channels_first = sides[1] == 3
        height, width = sides[2:] if self.channels_first else sides[1:3]
        if height != width:
            raise BundleRejected("The model's input must have a square shape, or free sides.")
        if (height or 0) > MAX_PATCH_PX:
            raise BundleRejected(f"The model's input must be at most {MAX_PATCH_PX:,} pixels wide.")
        self.side_px: int | None = height
        """The only size that it takes, if there is one."""
        self.outputs = [output.name for output in model.graph.output]
        self._input = helper.make_tensor_value_info(
            "pathotyper/pixels", TensorProto.UINT8, [sides[0] or "n", "height", "width", 3]
        )
        self.pixels = self.add("Cast", self._input.name, to=TensorProto.FLOAT)
        kind = given.type.tensor_type.elem_type
        offset, divisor = SCALES["0-255" if kind == TensorProto.UINT8 else scale]
        scaled = self.add("Div", self.add("Sub", self.pixels, offset), divisor)
        if self.channels_first:
            scaled = self.add("Transpose", scaled, perm=CHANNELS_FIRST)
        self._nodes.append(helper.make_node("Cast", [scaled], [given.name], to=kind))
        self._nodes += model.graph.node

    def add(self, operator: str, *inputs: str | float | Sequence[float], **attributes: Any) -> str:
        """Add a node, and return the name of its output.

        An input that is not a name becomes a constant.
        """
        names = [
            i if isinstance(i, str) else self._constant(np.asarray(i, np.float32)) for i in inputs
        ]
        output = f"pathotyper/{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def take(self, value: str, indices: int | list[int], axis: int) -> str:
        return self.add("Gather", value, self._constant(np.asarray(indices, np.int64)), axis=axis)

    def planes(self, output: str) -> str:
        """Return the name of a model's output as floats of shape (n, channels, height, width)."""
        floats = self.add("Cast", output, to=TensorProto.FLOAT)
        return floats if self.channels_first else self.add("Transpose", floats, perm=CHANNELS_FIRST)

    def ends_in(self, output: str, operator: str) -> bool:
        return any(output in node.output and node.op_type == operator for node in self._nodes)

    def serialised(self, outputs: Mapping[str, str]) -> bytes:
        """Return the bytes of a model whose outputs have these names and values."""
        ends = [helper.make_node("Identity", [v], [f"pathotyper/{k}"]) for k, v in outputs.items()]
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        for part in (graph.node, graph.input, graph.output, graph.value_info, graph.metadata_props):
            del part[:]
        graph.node.extend([*self._nodes, *ends])
        graph.input.append(self._input)
        graph.output.extend(helper.make_empty_tensor_value_info(end.output[0]) for end in ends)
        for node in graph.node:  # exporters note stack traces here, which hold their user's paths
            node.doc_string = ""
            del node.metadata_props[:]
        return bytes(model.SerializeToString())

    def try_on(self, images: Sequence[Rgb], values: Sequence[str]) -> list[list[Floats]]:
        """Run the model, and return these values for each image.

        Raises `BundleRejected` if the model cannot give them.
        """
        with TemporaryDirectory() as folder:
            path = Path(folder, "trial.onnx")
            path.write_bytes(self.serialised({f"value{i}": v for i, v in enumerate(values)}))
            try:
                results = list(Network(path, "cpu").each(images))
                finite = all(np.isfinite(value).all() for result in results for value in result)
            except Exception as error:  # ONNX Runtime's errors share no base class
                raise BundleRejected(_failure(" ".join(str(error).split()))) from None
        if not finite:
            raise BundleRejected("The model gives NaN or infinity on the sample. Check --scale.")
        return results

    def _constant(self, value: Floats | Ints) -> str:
        return self.add("Constant", value=numpy_helper.from_array(value))


def _failure(message: str) -> str:
    if newest := re.search(r"max supported (IR version: \d+)|is till (opset \d+)", message):
        return (
            f"The model is too new for this ONNX Runtime, which reads up to "
            f"{newest[1] or newest[2]}. Upgrade onnxruntime, or export for an earlier version."
        )
    return f"The model does not run on the sample: {message[-200:]}"
