"""Refusing to start where a GPU was promised and none works."""

from pathotyper.analysis.devices import cuda_works
from pathotyper.errors import DeviceUnavailable


def require_cuda() -> None:
    if not cuda_works():
        raise DeviceUnavailable(
            "PATHOTYPER_REQUIRE_CUDA is set, but CUDA cannot be used. Check that this is the "
            "GPU image, that it was given a GPU, and that the driver supports CUDA 13."
        )
