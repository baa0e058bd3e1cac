"""Refusing to start where a GPU was promised and none works."""

from pathotyper.analysis.devices import working_gpus
from pathotyper.errors import DeviceUnavailable


def require_cuda() -> None:
    try:
        working_gpus()
    except DeviceUnavailable as error:
        raise DeviceUnavailable(
            "PATHOTYPER_REQUIRE_CUDA is set, but CUDA cannot be used. Check that this is the "
            f"GPU image, and that it was given a GPU. {error}"
        ) from None
