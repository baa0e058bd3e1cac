"""Checks of what an analysis needs from this machine."""

import os
import pkgutil
import platform
import shutil
import tempfile
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING

from pathotyper.errors import BundleRejected, DeviceUnavailable, PathotyperError

if TYPE_CHECKING:
    from pathotyper.models.bundles import Models

LEAST_FREE_GIB = 2


def check_kernel_cache() -> str:
    from pathotyper.core.kernels import kernel

    try:
        kernel(check_kernel_cache)  # Numba looks for a folder now, and would compile on a call.
    except RuntimeError:
        raise PathotyperError(
            "Numba has nowhere to keep compiled code. Set NUMBA_CACHE_DIR to a writable folder."
        ) from None
    return "Numba has a folder to write in"


def check_slide_readers() -> str:
    from pathotyper.slides import readers

    names = {module.name for module in pkgutil.iter_modules(readers.__path__)}
    arm = platform.machine() == "aarch64"
    for name in sorted(names - {"through_slideio"} if arm else names):
        import_module(f"{readers.__name__}.{name}")
    return "all load but VSI and CZI, which need an x86 machine" if arm else "all load"


def check_models() -> str:
    import xgboost

    models = _starters()
    xgboost.Booster(model_file=models.cells.model_path)
    manifests = [bundle.manifest for bundle in models.by_kind.values()]
    return ", ".join(f"{m.name} {m.version}" for m in manifests) + " match their hashes"


def check_runtime() -> str:
    from pathotyper.models.bundles.gpus import GPU_INSTALL, list_gpus

    installed = _versions("onnxruntime", "onnxruntime-gpu")
    if installed.get("onnxruntime", "").endswith("+gpu"):  # the empty one of deploy/gpu
        del installed["onnxruntime"]
    if len(installed) > 1:
        raise DeviceUnavailable(
            "onnxruntime and onnxruntime-gpu overwrite each other's files. "
            f"Uninstall both, then install one. {GPU_INSTALL}"
        )
    import numpy as np

    from pathotyper.analysis.devices import try_gpus
    from pathotyper.models.bundles.network import load_network

    models = _starters()
    for bundle in (models.tissue, models.nuclei):
        load_network(bundle, "cpu")(np.zeros((256, 256, 3), np.uint8))
    works = " ".join([*installed, *installed.values(), "runs the networks on"])
    if "onnxruntime-gpu" not in installed:
        unused = f". The GPU needs onnxruntime-gpu. {GPU_INSTALL}" if list_gpus() else ""
        return f"{works} cpu{unused}"
    trials = try_gpus()
    if faults := " ".join(dict.fromkeys(filter(None, trials.values()))):
        raise DeviceUnavailable(f"onnxruntime-gpu is installed but cannot use a GPU. {faults}")
    return f"{works} cuda: {', '.join(map(str, trials))}"


def check_disk(data: Path) -> str:
    """Check that the data and temporary folders are writable and have room.

    `data` need not exist yet.
    """
    nearest = next(path for path in (data.absolute(), *data.absolute().parents) if path.exists())
    places = {nearest: "--data or PATHOTYPER_DATA", Path(tempfile.gettempdir()): "TMPDIR"}
    found = []
    for folder, option in places.items():
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise PathotyperError(f"{folder} is not a writable folder. Name another with {option}.")
        free_gib = shutil.disk_usage(folder).free / 2**30
        found.append(f"{free_gib:,.1f} GiB free in {folder}")
        if free_gib < LEAST_FREE_GIB:
            raise PathotyperError(
                f"Only {found[-1]}. Free {LEAST_FREE_GIB} GiB or more, "
                f"or name another folder with {option}."
            )
    return "; ".join(found)


def _starters() -> "Models":
    from pathotyper.models.assays import load_assay
    from pathotyper.models.bundles import select_models

    try:
        return select_models(load_assay("synovium").models)
    except BundleRejected as error:
        raise BundleRejected(
            f"{error} Installing Pathotyper again restores the starters."
        ) from None


def _versions(*distributions: str) -> dict[str, str]:
    return {
        name: found.version for name in distributions for found in metadata.distributions(name=name)
    }
