"""How much must be cut around each block, for the models of an analysis to see all they need."""

import math

from pathotyper.bundles import LabellerManifest, Models
from pathotyper.geometry import STRIDE_PX
from pathotyper.workspace.analysis import HALO_PX


def halo_px(models: Models, working_mpp: float, vote: bool) -> int:
    reaches_um = [
        manifest.mpp * (manifest.windowing.patch_px if vote else manifest.windowing.context_px)
        for manifest in (bundle.manifest for bundle in models.by_kind.values())
        if isinstance(manifest, LabellerManifest)
    ]
    strides = math.ceil(max(reaches_um, default=0) / working_mpp / STRIDE_PX)
    return max(HALO_PX, strides * STRIDE_PX)
