"""Choosing, once, the processor that runs an analysis's networks."""

import faulthandler
import functools
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import distributions

from pathotyper.core.subprocesses import ProcessEnded, Subprocess
from pathotyper.errors import DeviceUnavailable
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import select_models
from pathotyper.models.bundles.gpus import GPU_INSTALL, Gpu, list_gpus

_TRIAL_SECONDS = 120

_log = logging.getLogger(__name__)


def resolve_device(asked: str) -> str:
    """Return the device that was asked for or, for `auto`, the best that works on this machine."""
    if asked != "auto":
        return asked
    if any(distributions(name="onnxruntime-gpu")):
        try:
            working_gpus()
        except DeviceUnavailable as error:
            _log.warning("The CPU is used, since CUDA cannot be. %s", error)
        else:
            return "cuda"
    elif list_gpus():
        _log.warning("The CPU is used, since onnxruntime-gpu is missing. %s", GPU_INSTALL)
    return "cpu"


@functools.cache
def working_gpus() -> list[Gpu]:
    """Return the GPUs that can run a network, or raise `DeviceUnavailable` if none can."""
    trials = try_gpus()
    faults = " ".join(dict.fromkeys(filter(None, trials.values())))
    if all(trials.values()):
        raise DeviceUnavailable(faults)
    if faults:
        _log.warning("Only the other GPUs are used. %s", faults)
    return [gpu for gpu, fault in trials.items() if not fault]


def has_lost_a_gpu() -> bool:
    """Return whether a GPU that worked when this process began now fails even in a new one."""
    return any(map(_fault_of, working_gpus()))


def try_gpus() -> dict[Gpu, str | None]:
    """Return each GPU with why it cannot run a network, or with None."""
    gpus = list_gpus() or [Gpu()]  # With no driver, the trial still gives the cause.
    with ThreadPoolExecutor() as threads:
        return dict(zip(gpus, threads.map(_fault_of, gpus), strict=True))


def _fault_of(gpu: Gpu) -> str | None:
    """Try a network in another process, because CUDA never gives back its context's memory."""
    with closing(Subprocess(functools.partial(_run_a_network, gpu))) as trial:
        try:
            trial.ensure_running()
        except DeviceUnavailable as error:
            return str(error)
        except ProcessEnded:
            return f"{gpu} crashed or stalled its process. Check it and its driver."
    return None


def _run_a_network(gpu: Gpu) -> None:
    import numpy as np

    from pathotyper.models.bundles.network import load_network
    from pathotyper.models.bundles.sessions import use_gpu

    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        faulthandler.dump_traceback_later(_TRIAL_SECONDS, exit=True, file=nowhere)
        use_gpu(gpu)
        bundle = select_models(load_assay("synovium").models).tissue
        load_network(bundle, "cuda")(np.zeros((256, 256, 3), np.uint8))
