"""Running a bundle's network with ONNX Runtime."""

import functools
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathotyper.errors import BundleRejected, DeviceUnavailable
from pathotyper.models.bundles.folder import Bundle
from pathotyper.models.bundles.manifest import (
    CELL_NETWORK_FILE,
    CELL_NETWORK_INT8_FILE,
    INT8_FILE,
    Manifest,
    NucleiManifest,
)

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as ort

Array = NDArray[Any]

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_GPU_BATCH_PX = 2**21
_UNLOADABLE = (
    ort.Fail,
    ort.InvalidArgument,
    ort.InvalidGraph,
    ort.InvalidProtobuf,
    ort.NotImplemented,
)


class Network:
    """A network that takes images of shape (n, height, width, channels).

    `device` is `cpu`, `cuda`, or `auto` for CUDA where it works. With `half`, a GPU computes in
    half precision, and with `int8`, a CPU runs that file. Each network uses one thread, because the
    pipeline runs a process per core.
    """

    def __init__(
        self, model: Path, device: str = "auto", *, half: bool = False, int8: Path | None = None
    ) -> None:
        session = None if device == "cpu" else _on_gpu(model, half)
        if session is None and device == "cuda":
            raise DeviceUnavailable(
                "CUDA was asked for but cannot be used. Install onnxruntime-gpu in place of "
                "onnxruntime and check the driver, or pass --device cpu to `analyze` or "
                "`studies pin`."
            )
        self._session = session or _on_cpu(int8 or model)
        self.device = "cpu" if session is None else "cuda"
        free_batch_axis = not isinstance(self._session.get_inputs()[0].shape[0], int)
        self.batch_px = _GPU_BATCH_PX if session and free_batch_axis else 0
        """The most pixels in one batch. A CPU is faster with one image at a time."""

    def __call__(self, image: Array) -> list[Array]:
        """Each output of the network, without its batch axis."""
        return self._run([image])[0]

    def each(self, images: Iterable[Array]) -> Iterator[list[Array]]:
        """Yield the outputs for each image in turn.

        Neighbours of one shape go to a GPU together, and it works on the next batch while the
        caller works on this one.
        """
        if not self.batch_px:
            yield from map(self, images)
            return
        with ThreadPoolExecutor(1) as gpu:
            running: list[Future[list[list[Array]]]] = []
            for batch in _batches(images, self.batch_px):
                running.append(gpu.submit(self._run, batch))
                if len(running) > 1:
                    yield from running.pop(0).result()
            for last in running:
                yield from last.result()

    def run_batch(self, batch: Array) -> list[Array]:
        """Return each output of the network, with its batch axis."""
        return list(self._session.run(None, {self._session.get_inputs()[0].name: batch}))

    def _run(self, images: list[Array]) -> list[list[Array]]:
        outputs = self.run_batch(np.stack(images))
        return [[output[index] for output in outputs] for index in range(len(images))]


def load_network(bundle: Bundle[Manifest], device: str = "auto") -> Network:
    """Return the bundle's network, which is loaded once in each process."""
    manifest = bundle.manifest
    int8 = bundle.folder / INT8_FILE if manifest.int8_sha256 else None
    return _cached(bundle.sha256, bundle.model_path, int8, device, manifest.half_precision)


def load_cell_network(bundle: Bundle[NucleiManifest], device: str = "auto") -> Network | None:
    """Return the bundle's cell network, if it has one, loaded once per process."""
    manifest, folder = bundle.manifest, bundle.folder
    if not manifest.cell_network_sha256:
        return None
    int8 = folder / CELL_NETWORK_INT8_FILE if manifest.cell_network_int8_sha256 else None
    return _cached(bundle.sha256, folder / CELL_NETWORK_FILE, int8, device, half=False)


def in_half_precision(model: Path) -> bytes:
    """Return the same network, with the same types of input and output."""
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return bytes(convert_float_to_float16(onnx.load(model), keep_io_types=True).SerializeToString())


@functools.lru_cache(maxsize=6)
def _cached(sha256: str, model: Path, int8: Path | None, device: str, half: bool) -> Network:
    return Network(model, device, half=half, int8=int8)


def _batches(images: Iterable[Array], most_px: int) -> Iterator[list[Array]]:
    batch: list[Array] = []
    for image in images:
        full = (len(batch) + 1) * image.shape[0] * image.shape[1] > most_px
        if batch and (full or image.shape != batch[0].shape):
            yield batch
            batch = []
        batch.append(image)
    if batch:
        yield batch


def _on_gpu(model: Path, half: bool) -> onnxruntime.InferenceSession | None:
    if _CUDA not in onnxruntime.get_available_providers():
        return None
    onnxruntime.preload_dlls()
    # The default searches every convolution algorithm anew for each shape of input.
    providers = [(_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), _CPU]
    session = _open(in_half_precision(model) if half else model.read_bytes(), providers)
    # ONNX Runtime drops a provider that fails to start, so ask which one is in use.
    return session if _CUDA in session.get_providers() else None


def _on_cpu(model: Path) -> onnxruntime.InferenceSession:
    try:
        return _open(model.read_bytes(), [_CPU])
    except _UNLOADABLE as error:
        words = " ".join(str(error).split())
        raise BundleRejected(f"ONNX Runtime cannot load the network: {words}") from None


def _open(model: bytes, providers: list[Any]) -> onnxruntime.InferenceSession:
    """From bytes, so that no weights come from files beside the one that was hashed."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Blocks differ in shape, and a pattern for each would keep its own memory.
    options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession(model, options, providers)
    session.disable_fallback()
    return session
