"""The shape of each cell of a fluorescence image, and its mean intensity of each marker."""

from collections.abc import Mapping

import numpy as np

from pathotyper.analysis.cells import Measures, Outlines, marker_column
from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.features import SHAPE_NAMES
from pathotyper.stages.features.rings import find_rings
from pathotyper.stages.features.shape import measure_shapes

MEMBRANE_UM = 2.0
"""How far beyond its nucleus a lymphocyte's surface lies."""


def measure_markers(
    outlines_um: Outlines,
    planes: Floats | Ints,
    labels: Ints,
    mpp: float,
    seen: Bools,
    with_ring: Mapping[str, bool],
) -> Measures:
    """Measure each cell's shape and its mean of each marker, with arguments as `measure_cells`.

    `with_ring` says, for each plane's marker, whether its mean takes in the ring around the
    outline.
    """
    shapes = measure_shapes(outlines_um)
    owners = {False: labels}
    if any(with_ring.values()):
        owners[True] = labels + find_rings(labels, mpp, MEMBRANE_UM)
    means = np.empty((len(shapes), len(with_ring)))
    for ringed, owner in owners.items():
        inside = seen & (owner > 0) & (owner <= len(shapes))
        cells, values = owner[inside].astype(np.intp) - 1, planes[inside]
        sizes = np.maximum(np.bincount(cells, minlength=len(shapes)), 1)
        for plane in np.flatnonzero([wanted == ringed for wanted in with_ring.values()]):
            means[:, plane] = np.bincount(cells, values[:, plane], len(shapes)) / sizes
    names = (*SHAPE_NAMES, *map(marker_column, with_ring))
    return Measures(names, np.hstack([shapes, means], dtype=np.float32))
