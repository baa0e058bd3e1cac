"""Running a bundle's network with ONNX Runtime."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathotyper.arrays import Rgb
from pathotyper.bundles.folder import Bundle
from pathotyper.bundles.manifest import Manifest
from pathotyper.errors import DeviceUnavailable

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import onnxruntime

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"


class Network:
    """A network that takes one uint8 image of shape (1, height, width, 3).

    `device` is `cpu`, `cuda`, or `auto` for CUDA where it works. Each network uses one thread,
    because the pipeline runs a process per core.
    """

    def __init__(self, model: Path, device: str = "auto") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Blocks differ in shape, and a pattern for each would keep its own memory.
        options.enable_mem_pattern = False
        providers: list[Any] = [_CPU]
        if device != "cpu" and _CUDA in onnxruntime.get_available_providers():
            onnxruntime.preload_dlls()
            # The default searches every convolution algorithm anew for each shape of block.
            providers.insert(0, (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}))
        self._session = onnxruntime.InferenceSession(model, options, providers)
        self._session.disable_fallback()
        # ONNX Runtime drops a provider that fails to start, so ask which one is in use.
        self.device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        if device == "cuda" and self.device != "cuda":
            raise DeviceUnavailable(
                "CUDA was asked for but cannot be used. Install onnxruntime-gpu in place of "
                "onnxruntime and check the driver, or pass --device cpu."
            )

    def __call__(self, image: Rgb) -> list[NDArray[Any]]:
        """Each output of the network, without its batch axis."""
        feed = {self._session.get_inputs()[0].name: np.ascontiguousarray(image)[None]}
        return [output[0] for output in self._session.run(None, feed)]


def load_network(bundle: Bundle[Manifest], device: str = "auto") -> Network:
    """The bundle's network, loaded once per process."""
    return _cached(bundle.model_path, bundle.manifest.sha256, device)


@functools.lru_cache(maxsize=4)
def _cached(model: Path, sha256: str, device: str) -> Network:
    return Network(model, device)
