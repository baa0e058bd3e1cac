"""Time other tools on one core, in core-seconds per mm², and print the result as JSON.

Beside Pathotyper's `train` and `test` extras, the peers need a folder of their own. Their declared
dependencies conflict with ours, and one does not build, so only what they import is installed:

    pip install --no-deps --target /tmp/peers -r benchmarks/requirements.txt
    PYTHONPATH=/tmp/peers python -m benchmarks.peers --data DATA

The networks have random weights, which cost the same as trained ones. Only the forward pass is
timed, with no reading, overlap or post-processing, so each figure is a floor for its tool.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch
from histomicstk.features import compute_nuclei_features
from histomicstk.preprocessing.color_deconvolution import color_deconvolution, stain_color_map
from instanseg.utils.models.InstanSeg_UNet import InstanSeg_UNet
from threadpoolctl import threadpool_limits
from tiatoolbox.models.architecture.hovernet import HoVerNet

from benchmarks.fields import FIELD_MPP, add_data_option, field_paths, read_field

INSTANSEG_MPP = 0.5
HOVERNET_LABELLED_PX = 164
"""The middle of its input of 256."""


def per_mm2(work: Callable[[], object], side_um: float, repeats: int = 1) -> float:
    """The median CPU time of `work` on a square field, after one run to warm up."""
    seconds = []
    for _ in range(repeats + 1):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return statistics.median(seconds[1:]) / (side_um / 1000) ** 2


def as_batch(field: np.ndarray, side_px: int) -> torch.Tensor:
    return torch.from_numpy(cv2.resize(field, (side_px, side_px))).permute(2, 0, 1)[None].float()


def time_instanseg(field: np.ndarray, repeats: int = 3) -> dict[str, float]:
    # Two coordinates, two widths and a seed map: the package's defaults for nuclei.
    network = InstanSeg_UNet(3, [[2, 2, 1]], layers=[256, 128, 64, 32]).eval()
    batch = as_batch(field, 512).contiguous() / 255
    side_um = batch.shape[-1] * INSTANSEG_MPP
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "instanseg.onnx")
        torch.onnx.export(network, (batch,), model, input_names=["image"], verbose=False)
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    with torch.inference_mode():
        return {
            "InstanSeg network, torch": per_mm2(lambda: network(batch), side_um, repeats),
            "InstanSeg network, ONNX Runtime": per_mm2(
                lambda: session.run(None, {"image": batch.numpy()}), side_um, repeats
            ),
        }


def time_hovernet(field: np.ndarray) -> dict[str, float]:
    """The PanNuke configuration, which the study used."""
    network = HoVerNet(num_types=6, mode="fast").eval()
    batch = as_batch(field[:256, :256], 256).contiguous()
    with torch.inference_mode():
        side_um = HOVERNET_LABELLED_PX * FIELD_MPP
        return {"HoVer-Net network, torch": per_mm2(lambda: network(batch), side_um)}


def time_histomicstk(path: Path) -> dict[str, float]:
    """Its default features of the nuclei and their cytoplasm, given the published outlines."""
    field = read_field(path)
    instances = path.parent.with_name("instances") / f"{path.stem}.png"
    labels = cv2.imread(str(instances), cv2.IMREAD_UNCHANGED).astype(np.int32)
    vectors = np.array([stain_color_map[name] for name in ("hematoxylin", "eosin", "null")]).T
    stains = color_deconvolution(field, vectors).Stains

    def work() -> object:
        return compute_nuclei_features(labels, stains[..., 0], stains[..., 1])

    side_um = len(field) * FIELD_MPP
    density = (len(np.unique(labels)) - 1) / (side_um / 1000) ** 2
    return {f"HistomicsTK features, {density:,.0f} nuclei per mm²": per_mm2(work, side_um)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_option(parser)
    path = field_paths(parser.parse_args().data)[0]
    field = read_field(path)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")  # or HistomicsTK is timed as it logs several for each nucleus
    with threadpool_limits(1), contextlib.redirect_stdout(sys.stderr):
        times = time_instanseg(field) | time_hovernet(field) | time_histomicstk(path)
    print(json.dumps(times))


if __name__ == "__main__":
    main()
