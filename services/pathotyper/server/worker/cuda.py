"""Refusing to start where a GPU was promised and none works."""

import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from pathotyper.errors import DeviceUnavailable


def require_cuda() -> None:
    """The trial has a process of its own, because CUDA never gives back its context's memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            pool.submit(_run_a_network).result()
        except (DeviceUnavailable, BrokenExecutor) as error:
            raise DeviceUnavailable(
                "PATHOTYPER_REQUIRE_CUDA is set, but CUDA cannot be used. Check that this is the "
                "GPU image, that it was given a GPU, and that the driver supports CUDA 13."
            ) from error


def _run_a_network() -> None:
    import numpy as np

    from pathotyper.models.assays import load_assay
    from pathotyper.models.bundles import select_models
    from pathotyper.models.bundles.network import load_network

    bundle = select_models(load_assay("synovium").models).tissue
    load_network(bundle, "cuda")(np.zeros((256, 256, 3), np.uint8))
