"""Running a bundle's network with ONNX Runtime."""

import functools
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathotyper.models.bundles.folder import Bundle
from pathotyper.models.bundles.manifest import (
    CELL_NETWORK_FILE,
    CELL_NETWORK_INT8_FILE,
    INT8_FILE,
    Manifest,
    NucleiManifest,
)
from pathotyper.models.bundles.sessions import gpu_failures, open_on_cpu, open_on_gpu

Array = NDArray[Any]

_GPU_BATCH_PX = 4 * 576**2
"""The four tiles of a block, with their margins."""


class Network:
    """A network that takes images of shape (n, height, width, channels).

    `device` is `cpu` or `cuda`. With `half`, a GPU computes in half precision, and with `int8`, a
    CPU runs that file. Each network uses one thread, because the pipeline runs a process per core.
    """

    def __init__(
        self, model: Path, device: str, *, half: bool = False, int8: Path | None = None
    ) -> None:
        self.device = "cuda" if device == "cuda" else "cpu"
        if self.device == "cuda":
            self._session = open_on_gpu(in_half_precision(model) if half else model.read_bytes())
        else:
            self._session = open_on_cpu(int8 or model)
        free_batch_axis = not isinstance(self._session.get_inputs()[0].shape[0], int)
        self.batch_px = _GPU_BATCH_PX if self.device == "cuda" and free_batch_axis else 0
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
        count = len(batch)
        # Every batch is filled, since cuDNN plans each convolution anew whenever a shape changes.
        if (spare := self.batch_px // math.prod(batch.shape[1:-1]) - count) > 0:
            batch = np.concatenate([batch, np.zeros((spare, *batch.shape[1:]), batch.dtype)])
        with gpu_failures() if self.device == "cuda" else nullcontext():
            outputs = self._session.run(None, {self._session.get_inputs()[0].name: batch})
        return [output[:count] for output in outputs]

    def _run(self, images: list[Array]) -> list[list[Array]]:
        outputs = self.run_batch(np.stack(images))
        return [[output[index] for output in outputs] for index in range(len(images))]


def load_network(bundle: Bundle[Manifest], device: str) -> Network:
    """Return the bundle's network, which is loaded once in each process."""
    manifest = bundle.manifest
    int8 = bundle.folder / INT8_FILE if manifest.int8_sha256 else None
    return _cached(bundle.sha256, bundle.model_path, int8, device, manifest.half_precision)


def load_cell_network(bundle: Bundle[NucleiManifest], device: str) -> Network | None:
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
