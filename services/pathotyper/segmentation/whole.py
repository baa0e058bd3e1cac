"""In place of a tissue model: the whole scene, or the whole region, is one piece of tissue."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.arrays import Floats, Rgb
from pathotyper.segmentation.scene_map import SceneMap

_STEP_PX = 8


def all_tissue(image: Rgb) -> list[Floats]:
    """Scores for glass and tissue, as a network would give them."""
    scores = np.zeros((2, image.shape[0] // _STEP_PX, image.shape[1] // _STEP_PX), np.float32)
    scores[1] = 1
    return [scores]


def whole_window(mapped: SceneMap, window_um: BaseGeometry) -> SceneMap:
    """It takes in the empty blocks that were never read, or the area would depend on the grid."""
    parts = shapely.get_parts(window_um.difference(mapped.unreadable))
    whole = shapely.MultiPolygon([part for part in parts if part.area])
    return mapped._replace(by_class={"tissue": whole}, fragments=[whole] if whole.area else [])
