"""Many tests at once."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from pathotyper.core.arrays import Floats


def benjamini_hochberg(p_values: Sequence[float] | Floats) -> Floats:
    """Return the adjusted p-values. An undefined one stays so, and is no member of the family."""
    adjusted = np.array(p_values, dtype=float)
    defined = np.isfinite(adjusted)
    adjusted[defined] = stats.false_discovery_control(adjusted[defined])
    return adjusted
