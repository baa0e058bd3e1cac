"""How many cells change when the starter networks compute in int8 or in half precision.

    python -m benchmarks.precision SLIDE

Without a GPU, half precision is imitated: every weight, and the output of every operation, is
rounded to it.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

import pathotyper
from pathotyper.analysis.devices import resolve_device
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import open_bundle, select_models, write_bundle
from tests.support.analyses import changed_share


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


def rewritten(folder: Path, read: Callable[[Path], bytes]) -> list[Path]:
    """The starters, with each network as `read` gives it and no int8 form."""
    models = select_models(load_assay("synovium").models)
    for kind in ("tissue", "nuclei"):
        bundle = models.by_kind[kind]
        # The cell network runs in single precision on a GPU too.
        second = bundle.folder / "cell.onnx"
        cell_network = second.read_bytes() if second.exists() else None
        write_bundle(folder / kind, bundle.manifest, read(bundle.model_path), None, cell_network)
    paired = {"nuclei_sha256": open_bundle(folder / "nuclei").manifest.sha256}
    cells = models.cells
    write_bundle(
        folder / "cells", cells.manifest.model_copy(update=paired), cells.model_path.read_bytes()
    )
    return list(folder.iterdir())


def main(slide: str) -> None:
    on_gpu = resolve_device("auto") == "cuda"
    with tempfile.TemporaryDirectory() as scratch:
        ways = {
            "single": ("cpu", rewritten(Path(scratch, "single"), Path.read_bytes)),
            "int8": ("cpu", []),
            "half": ("cuda", []) if on_gpu else ("cpu", rewritten(Path(scratch, "half"), rounded)),
        }
        results = {
            name: pathotyper.analyze(slide, device=device, models=models)
            for name, (device, models) in ways.items()
        }
    print("| Precision | Cells | Plasma, % | Lost, gained, moved or retyped |")
    print("| --- | ---: | ---: | ---: |")
    for name, result in results.items():
        changed = changed_share(results["single"].cells, result.cells)
        percent = result.report["plasma"]["percent"]
        print(f"| {name} | {len(result.cells):,} | {percent:.2f} | {changed:.2%} |")


if __name__ == "__main__":
    main(sys.argv[1])
