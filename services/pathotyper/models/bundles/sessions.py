"""Opening ONNX Runtime on a CPU or a GPU, with failures in words that name the remedy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pathotyper.core.memory import is_out_of_memory
from pathotyper.errors import BundleRejected, DeviceUnavailable
from pathotyper.models.bundles.gpus import GPU_INSTALL, Gpu

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as ort

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_UNLOADABLE = (
    ort.Fail,
    ort.InvalidArgument,
    ort.InvalidGraph,
    ort.InvalidProtobuf,
    ort.NotImplemented,
)

_gpu = Gpu()


def use_gpu(gpu: Gpu) -> None:
    """Choose the GPU on which this process opens its networks."""
    global _gpu
    _gpu = gpu


def open_on_cpu(model: Path) -> onnxruntime.InferenceSession:
    try:
        return _open(model.read_bytes(), [_CPU])
    except _UNLOADABLE as error:
        if is_out_of_memory(error):
            raise MemoryError from None
        raise BundleRejected(f"ONNX Runtime cannot load the network: {_words(error)}") from None


def open_on_gpu(model: bytes) -> onnxruntime.InferenceSession:
    if _CUDA not in onnxruntime.get_available_providers():
        raise DeviceUnavailable(
            f"onnxruntime-gpu is missing, or onnxruntime has overwritten it. {GPU_INSTALL}"
        )
    with gpu_failures():
        onnxruntime.preload_dlls()
        session = _open(model, [(_CUDA, _gpu.provider_options()), _CPU])
        # ONNX Runtime drops a provider that fails to start, so ask which one is in use.
        if _CUDA not in session.get_providers():
            raise RuntimeError("CUDA did not start")
    return session


@contextmanager
def gpu_failures() -> Iterator[None]:
    """Turn any error into `DeviceUnavailable`. After one, CUDA may never work in this process."""
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no base class
        if not _gpu.has_kernels or "no kernel image" in str(error):
            cause = "This onnxruntime-gpu has no kernels for it, as for a V100, P100 or B200."
        elif is_out_of_memory(error):
            cause = "Its memory ran out. Close other programs that use it."
        else:
            cause = f"Check it, and that the driver supports CUDA 13 ({_words(error)[-200:]})."
        raise DeviceUnavailable(f"{_gpu} failed. {cause}") from None


def _open(model: bytes, providers: list[Any]) -> onnxruntime.InferenceSession:
    """From bytes, so that no weights come from files beside the one that was hashed."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Blocks differ in shape, and a pattern for each would keep its own memory.
    options.enable_mem_pattern = False
    options.log_severity_level = 4  # or it prints each error that it also raises
    session = onnxruntime.InferenceSession(model, options, providers)
    session.disable_fallback()
    return session


def _words(error: Exception) -> str:
    return " ".join(str(error).split())
