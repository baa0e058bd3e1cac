"""How much must be cut around each block, for the models of an analysis to see all they need."""

import math

from pathotyper.analysis.analysis import HALO_PX
from pathotyper.geometry import STRIDE_PX
from pathotyper.models.bundles import (
    EmbeddingManifest,
    Manifest,
    Models,
    NucleiManifest,
    SegmenterManifest,
)


def halo_px(models: Models, working_mpp: float, vote: bool) -> int:
    reach_um = max((_reach_um(b.manifest, vote) for b in models.by_kind.values()), default=0)
    return max(HALO_PX, math.ceil(reach_um / working_mpp / STRIDE_PX) * STRIDE_PX)


def _reach_um(manifest: Manifest, vote: bool) -> float:
    if isinstance(manifest, SegmenterManifest):
        windowing = manifest.windowing
        return manifest.mpp * (windowing.patch_px if vote else windowing.context_px)
    if isinstance(manifest, NucleiManifest) and (patches := manifest.hovernet):
        return manifest.HOVERNET_REACH_UM + manifest.mpp * (patches.inner_px + patches.context_px)
    return manifest.mpp * manifest.tile_px / 2 if isinstance(manifest, EmbeddingManifest) else 0
