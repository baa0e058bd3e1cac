"""What a user's model is to read and to find, and the bundle that it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathotyper.assays import Assay
from pathotyper.bundles import Bundle, NucleiManifest, select_models
from pathotyper.bundles.channels import NUCLEAR
from pathotyper.errors import BundleRejected, InputRejected


@dataclass(frozen=True)
class Order:
    start: Bundle[NucleiManifest]
    mpp: float
    channels: tuple[str, ...]
    whole_cells: bool


def place_order(
    assay: Assay, start: Path | None, markers: Sequence[str] = (), whole_cells: bool = False
) -> Order:
    if "nuclei" not in assay.models:
        raise InputRejected(f"{assay.name} uses no nuclei model.")
    if markers and not assay.fluorescent:
        raise InputRejected(f"{assay.name} reads colour images, so it has no --channel.")
    starter = "fluorescence" if assay.fluorescent else "nuclei"
    bundle = select_models({"nuclei": starter}, [start] if start else []).nuclei
    if bundle.manifest.channels and not assay.fluorescent:
        raise BundleRejected("A model for colour images cannot start from one for fluorescence.")
    channels = tuple(dict.fromkeys((NUCLEAR, *markers))) if assay.fluorescent else ()
    return Order(bundle, assay.resolution.working_mpp, channels, whole_cells)
