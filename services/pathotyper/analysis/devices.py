"""Choosing, once, the processor that runs an analysis's networks."""

import functools
from contextlib import closing
from importlib.metadata import distributions

from pathotyper.core.subprocesses import ProcessEnded, Subprocess
from pathotyper.errors import DeviceUnavailable
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import select_models


def resolve_device(asked: str) -> str:
    """Return the device that was asked for or, for `auto`, the best that works on this machine."""
    if asked != "auto":
        return asked
    return "cuda" if any(distributions(name="onnxruntime-gpu")) and cuda_works() else "cpu"


@functools.cache
def cuda_works() -> bool:
    """Try a network in another process, because CUDA never gives back its context's memory."""
    with closing(Subprocess(_run_a_network)) as trial:
        try:
            trial.ensure_running()
        except (DeviceUnavailable, ProcessEnded):
            return False
    return True


def _run_a_network() -> None:
    import numpy as np

    from pathotyper.models.bundles.network import load_network

    bundle = select_models(load_assay("synovium").models).tissue
    load_network(bundle, "cuda")(np.zeros((256, 256, 3), np.uint8))
