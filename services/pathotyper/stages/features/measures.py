"""A cell's own 41 measures."""

import numpy as np

from pathotyper.analysis.cells import Measures, Outlines
from pathotyper.core.arrays import Bools, Ints, Rgb
from pathotyper.features import MEASURE_NAMES
from pathotyper.stages.features.shape import measure_shapes
from pathotyper.stages.features.stain import measure_stains


def measure_cells(
    outlines_um: Outlines, pixels: Rgb, labels: Ints, mpp: float, seen: Bools
) -> Measures:
    """Measure the shape and stain of each outline's cell. Outline i has the label i + 1.

    `seen` is false where `pixels` hold padding in place of the scan.
    """
    shapes = measure_shapes(outlines_um)
    stains = measure_stains(pixels, labels, len(shapes), mpp, seen)
    return Measures(MEASURE_NAMES, np.hstack([shapes, stains], dtype=np.float32))
