"""The machine's GPUs, as NVIDIA's driver lists them, and how processes share one."""

import ctypes
import sys
from typing import NamedTuple

GPU_INSTALL = (
    "In a clone, run `pip uninstall -y onnxruntime onnxruntime-gpu && pip install ./deploy/gpu`."
)

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_MAJOR, _MINOR = 75, 76
"""The driver's numbers for the two parts of the compute capability."""
_MOST_PROCESSES, _PROCESS_BYTES = 3, 5 * 2**30
"""While one process infers, the others can trace outlines."""
_USABLE_SHARE = 0.8


class Gpu(NamedTuple):
    number: int = 0
    """Among those that `CUDA_VISIBLE_DEVICES` leaves."""
    name: str = ""
    memory_bytes: int = 0
    capability: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"GPU {self.number}" + (f" ({self.name})" if self.name else "")

    @property
    def processes(self) -> int:
        """Return how many processes may open it."""
        return max(1, min(_MOST_PROCESSES, self.memory_bytes // _PROCESS_BYTES))

    @property
    def has_kernels(self) -> bool:
        """Return whether onnxruntime-gpu 1.32 has code for it: 7.5 to 9.x, and 12.x."""
        known = self.capability
        return known is None or (7, 5) <= known < (10, 0) or known[0] == 12

    def provider_options(self) -> dict[str, object]:
        """Return the options of ONNX Runtime's CUDA provider, for one network in one process."""
        share_bytes = int(_USABLE_SHARE * self.memory_bytes / self.processes)
        return {
            "device_id": self.number,
            # The defaults try every convolution algorithm, and double the memory at each need.
            "cudnn_conv_algo_search": "HEURISTIC",
            "arena_extend_strategy": "kSameAsRequested",
        } | ({"gpu_mem_limit": share_bytes} if share_bytes else {})


def list_gpus() -> list[Gpu]:
    """Ask the driver, if there is one. This opens no context, and so takes no GPU's memory."""
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        return []
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.pointer(count)):
        return []
    return [_describe(driver, number) for number in range(count.value)]


def _describe(driver: ctypes.CDLL, number: int) -> Gpu:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    driver.cuDeviceGet(ctypes.pointer(device), number)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceTotalMem_v2(ctypes.pointer(memory), device)
    driver.cuDeviceGetAttribute(ctypes.pointer(major), _MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.pointer(minor), _MINOR, device)
    return Gpu(number, name.value.decode(), memory.value, (major.value, minor.value))
