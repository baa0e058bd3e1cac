"""In place of a tissue model: the whole scene, or the whole region, is one piece of tissue."""

from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Bytes
from pathotyper.geometry import Box
from pathotyper.models.bundles import TissueManifest
from pathotyper.stages.segmentation.classes import element_px
from pathotyper.stages.segmentation.scene_map import SceneMap
from pathotyper.stages.segmentation.views import View


class AllTissue(NamedTuple):
    """A stand-in for a tissue model, which calls everything tissue."""

    manifest: TissueManifest

    def classify(self, view: View, box: Box, rim: int = 0) -> Bytes:
        elements = box.coarsened(element_px(view.mpp)).grown(rim)
        tissue = self.manifest.classes.index("tissue")
        return np.full((elements.height, elements.width), tissue, np.uint8)


def whole_window(mapped: SceneMap, window_um: BaseGeometry) -> SceneMap:
    """Return the map with all the readable window as one piece of tissue.

    It takes in the empty blocks that were never read, or the area would depend on the grid.
    """
    parts = shapely.get_parts(window_um.difference(mapped.unreadable))
    whole = shapely.MultiPolygon([part for part in parts if part.area])
    return mapped._replace(by_class={"tissue": whole}, fragments=[whole] if whole.area else [])
