"""A slide's tissue without the fragments that a reviewer excluded."""

from collections.abc import Sequence

import numpy as np
import shapely

from pathotyper.analysis import Fragment, TissueMap
from pathotyper.core.arrays import Bools, Geometries
from pathotyper.geometry import UM2_PER_MM2

_TOUCHING_UM = 6.0
"""Classes and fragments are traced apart, so their shared edges differ a little."""


def without_fragments(tissue: TissueMap, excluded: Sequence[Fragment]) -> TissueMap:
    """Return the tissue map without the excluded fragments.

    A patch of artefact goes too, unless it also touches a fragment that stays.
    """
    if not excluded:
        return tissue
    kept = [fragment for fragment in tissue.fragments if fragment not in excluded]
    areas_mm2, regions = dict.fromkeys(tissue.areas_mm2, 0.0), []
    for region in tissue.regions:
        patches = shapely.get_parts(shapely.from_wkb(region.outline_wkb))
        stay = ~_touch(patches, excluded, region.scene) | _touch(patches, kept, region.scene)
        if stay.any():
            outline_um = shapely.MultiPolygon(list(patches[stay]))
            areas_mm2[region.tissue] += outline_um.area / UM2_PER_MM2
            regions.append(region.model_copy(update={"outline_wkb": outline_um.wkb}))
    changes = {"areas_mm2": areas_mm2, "fragments": tuple(kept), "regions": tuple(regions)}
    return tissue.model_copy(update=changes)


def _touch(patches: Geometries, fragments: Sequence[Fragment], scene: int) -> Bools:
    outlines = [shapely.from_wkb(f.outline_wkb) for f in fragments if f.scene == scene]
    tree, touching = shapely.STRtree(patches), np.zeros(len(patches), bool)
    touching[tree.query(np.array(outlines, object), "dwithin", _TOUCHING_UM)[1]] = True
    return touching
