"""What a user's model is to read and to find, and the bundle that it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.models.assays import Assay, Panel, load_panel
from pathotyper.models.bundles import Bundle, NucleiManifest, select_models
from pathotyper.models.bundles.channels import NUCLEAR, marker_positions


@dataclass(frozen=True)
class TrainingConfig:
    start: Bundle[NucleiManifest]
    stain: str
    mpp: float
    panel: Panel | None
    channels: tuple[str, ...]
    whole_cells: bool


def make_config(
    assay: Assay,
    start: Path | None,
    panel_file: Path | None,
    markers: Sequence[str],
    whole_cells: bool,
) -> TrainingConfig:
    if "nuclei" not in assay.models:
        raise InputRejected(f"{assay.name} uses no nuclei model.")
    if panel_file and not assay.image_kind.has_markers:
        raise InputRejected(f"{assay.name} reads colour images, so it has no panel.")
    if markers and not panel_file:
        raise InputRejected("--channel names a marker of a panel, so give --panel too.")
    starter = assay.image_kind.nuclei_starter
    bundle = select_models({"nuclei": starter}, [start] if start else []).nuclei
    if bundle.manifest.channels and not assay.image_kind.has_markers:
        raise BundleRejected("A model for colour images cannot start from one for fluorescence.")
    panel = load_panel(panel_file) if panel_file else None
    channels = _channels(panel, markers) if assay.image_kind.has_markers else ()
    return TrainingConfig(
        bundle, assay.stain, assay.resolution.working_mpp, panel, channels, whole_cells
    )


def _channels(panel: Panel | None, markers: Sequence[str]) -> tuple[str, ...]:
    """The nuclear stain, whatever a later panel calls it, then the chosen markers or all."""
    if panel is None:
        return (NUCLEAR,)
    positions = marker_positions(panel.markers, markers or panel.markers)
    return (NUCLEAR, *(panel.markers[position] for position in sorted({*positions} - {0})))
