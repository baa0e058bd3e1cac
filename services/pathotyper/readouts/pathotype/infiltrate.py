"""What parts diffuse from pauci-immune: lymphocytes and plasma cells, and cells of any kind.

Macrophages are hard to tell from fibroblasts on H&E, but a biopsy that is rich in them is cellular.
"""

import numpy as np

from pathotyper.core.arrays import Floats

CELLULAR_PER_MM2 = 3400.0
"""It best parted rheumatoid from osteoarthritic synovium (Mehta et al. 2023)."""
RESIDENT_PER_MM2 = 2400.0
"""About as many cells as quiet fibrous tissue holds."""
PROVISIONAL_CUTOFF_PER_MM2 = CELLULAR_PER_MM2 - RESIDENT_PER_MM2
"""The infiltrate that would make quiet tissue cellular."""
_FAT_WEIGHT = 0.2
"""Fat holds few cells. At its full area it would hide the cellularity of the tissue beside it."""


def cellularity_per_mm2(cells: int, tissue_mm2: float, fat_mm2: float) -> float:
    """Return the density of all cells. `tissue_mm2` includes the fat, which counts for a fifth.

    >>> cellularity_per_mm2(6000, 2, 0), cellularity_per_mm2(6000, 6, 5)
    (3000.0, 3000.0)
    """
    return round(cells / (tissue_mm2 - (1 - _FAT_WEIGHT) * fat_mm2), 1)


def cellularity_limit(cutoff_per_mm2: float) -> float:
    """Return the cellularity from which a biopsy is diffuse, whatever its cells are.

    It rises with a high cut-off, which could otherwise never take effect.

    >>> cellularity_limit(300), cellularity_limit(1000), cellularity_limit(1500)
    (3400.0, 3400.0, 3900.0)
    """
    return max(CELLULAR_PER_MM2, RESIDENT_PER_MM2 + cutoff_per_mm2)


def infiltrate_score(infiltrate_per_mm2: Floats, cells_per_mm2: Floats) -> Floats:
    """Return the highest cut-off at which each biopsy is diffuse. A NaN cellularity plays no part.

    >>> infiltrate_score(np.array([500, 500, 500]), np.array([3000, 5000, np.nan])).tolist()
    [500.0, 2600.0, 500.0]
    """
    excess = np.where(cells_per_mm2 >= CELLULAR_PER_MM2, cells_per_mm2 - RESIDENT_PER_MM2, 0)
    return np.asarray(np.maximum(infiltrate_per_mm2, excess))
