"""How many cells change when the starter networks compute in half precision.

    python -m benchmarks.precision SLIDE...

With a GPU, its result is compared with the CPU's. Without one, half precision is imitated: every
weight, and the output of every operation, is rounded to it.
"""

import sys
import tempfile
from pathlib import Path

import onnx

import pathotyper
from pathotyper.assays import load_assay
from pathotyper.bundles import open_bundle, select_models, write_bundle
from pathotyper.bundles.network import load_network
from tests.analyses import changed_share


def rounded(path: Path) -> bytes:
    model = onnx.load(path)
    graph = model.graph
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT:
            values = onnx.numpy_helper.to_array(weights).astype("float16").astype("float32")
            weights.CopyFrom(onnx.numpy_helper.from_array(values, weights.name))
    nodes = list(graph.node)
    del graph.node[:]
    for node in nodes:
        (name,) = node.output
        if list(node.input) == [graph.input[0].name]:  # still whole numbers
            graph.node.append(node)
            continue
        node.output[0] = f"{name}/single"
        down = onnx.helper.make_node(
            "Cast", node.output, [f"{name}/half"], to=onnx.TensorProto.FLOAT16
        )
        up = onnx.helper.make_node("Cast", down.output, [name], to=onnx.TensorProto.FLOAT)
        graph.node.extend([node, down, up])
    return model.SerializeToString()


def imitations(folder: Path) -> list[Path]:
    models = select_models(load_assay("synovium").models)
    for kind in ("tissue", "nuclei"):
        bundle = models.by_kind[kind]
        write_bundle(folder / kind, bundle.manifest, rounded(bundle.model_path))
    paired = {"nuclei_sha256": open_bundle(folder / "nuclei").manifest.sha256}
    cells = models.cells
    write_bundle(
        folder / "cells", cells.manifest.model_copy(update=paired), cells.model_path.read_bytes()
    )
    return list(folder.iterdir())


def main() -> None:
    on_gpu = load_network(select_models(load_assay("synovium").models).nuclei).device == "cuda"
    print("| Half precision | Cells | Lost, gained, moved or retyped |")
    print("| --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as scratch:
        models = [] if on_gpu else imitations(Path(scratch))
        for slide in sys.argv[1:]:
            single = pathotyper.analyze(slide, device="cpu").cells
            half = pathotyper.analyze(slide, models=models).cells
            way = "on the GPU" if on_gpu else "imitated"
            print(f"| {way} | {len(single):,} | {changed_share(single, half):.2%} |")


if __name__ == "__main__":
    main()
